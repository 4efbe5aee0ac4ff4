"""The one place that calls codec libraries."""
