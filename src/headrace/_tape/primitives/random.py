"""Random tensors, and noise."""

from __future__ import annotations

import enum
from dataclasses import dataclass

from headrace._tape.batch import Array, Primitive
from headrace._tape.xp import Column


class Distribution(enum.IntEnum):
    """With each, its parameters and operands. Results are rounded and saturated to their type."""

    UNIFORM = 0  # low, high, and the largest result allowed
    COIN = 1  # the chance of 1
    # Slices of the first operand's first axis, or whole numbers below it if it is a scalar. A
    # second operand has their weights.
    PICK = 2
    NORMAL = 3  # mean and standard deviation; added to the operand, if there is one
    BETA = 4  # alpha and beta
    SHOT = 5  # the worth of one event; the operand has the means
    # The chance of a hit, the share of salt, salt, pepper, and the operand's axis whose elements
    # are hit together, or -1.
    SALT_AND_PEPPER = 6


@dataclass(slots=True)
class Random(Primitive):
    """A function of `key` and the sample's position. The operands are the inputs, then `tables`."""

    distribution: Distribution
    key: int
    parameters: tuple[Column, ...] = ()
    tables: tuple[Array, ...] = ()
