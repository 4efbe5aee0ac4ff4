"""The graph that a pipeline definition builds."""
