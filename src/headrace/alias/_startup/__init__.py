"""This folder goes on the `PYTHONPATH` of child processes."""
