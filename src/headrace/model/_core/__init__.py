"""A model in memory: its graphs, weights and types, and its file."""
