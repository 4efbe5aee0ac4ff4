"""Operators that run users' own code: Python functions, and compiled ones."""
