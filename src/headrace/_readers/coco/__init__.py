"""COCO annotations: from JSON to flat arrays, and from those to the tables that a reader cuts."""
