"""`from-torch` and `to-torch`."""
