"""The readers, one module for each storage format."""
