# Written by `make stubs` from the operators' signatures. Do not edit.

