# Written by `make stubs` from the operators' signatures. Do not edit.

from headrace.fn.experimental import decoders as decoders
