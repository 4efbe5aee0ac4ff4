from headrace._machine import usable_cores

__all__ = ["usable_cores"]
