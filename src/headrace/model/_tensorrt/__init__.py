"""`engine`."""
