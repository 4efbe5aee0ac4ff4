"""A pipeline as plain data for the Designer's page: its graph, its samples and its costs."""
