"""Runs a graph: plans batches ahead, and hands them out in order."""
