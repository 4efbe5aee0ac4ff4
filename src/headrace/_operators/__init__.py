"""The operators, one module for each family. Importing a module declares its operators.

Those named here are the usual image pipeline's. `schema.all_operators` imports the others.
"""

from headrace._operators import cast, crop, decoders, flip, random, resize

__all__ = ["cast", "crop", "decoders", "flip", "random", "resize"]
