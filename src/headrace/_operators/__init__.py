"""The operators, one module for each family. Importing a module declares its operators."""

from headrace._operators import cast, crop, decoders, flip, random, resize

__all__ = ["cast", "crop", "decoders", "flip", "random", "resize"]
