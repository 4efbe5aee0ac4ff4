"""Edits, their history, and templates."""
