"""Verbs that change a whole model, and the passes that they are made of."""
