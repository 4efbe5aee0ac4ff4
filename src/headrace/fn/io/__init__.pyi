# Written by `make stubs` from the operators' signatures. Do not edit.

from headrace.fn.io import file as file
