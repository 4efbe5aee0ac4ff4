"""Operators that run as they are called: debug mode, eager operators and dynamic mode."""
