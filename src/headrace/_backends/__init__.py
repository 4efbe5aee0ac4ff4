"""The primitives, written once for each kind of device."""
