"""Choices from segmentation masks."""

from __future__ import annotations

from dataclasses import dataclass

from headrace._tape.batch import Primitive
from headrace._tape.xp import Column


@dataclass(slots=True)
class PickPixel(Primitive):
    """The int64 coordinates of a random element of a mask that is not empty.

    Where `foreground` is true it is one that equals or exceeds `level`, if there is any.
    """

    foreground: Column
    equal: bool
    level: Column
    key: int


@dataclass(slots=True)
class PickObject(Primitive):
    """A random connected part of a mask, or all of it: int32 beginnings, extents, and the label."""

    chance: Column  # of looking for an object
    background: Column | None
    by_class: bool  # whether a class is drawn first
    largest: int  # the number of objects to choose from, or 0 for all
    ends: bool  # in place of extents
    classes: int  # the input that lists them as int64, or 0
    weights: int  # the input that has theirs as float32, or 0
    least: tuple[Column, ...]  # extent along each axis
    key: int


@dataclass(slots=True)
class SelectPolygons(Primitive):
    """From int32 ids, int32 polygons and vertices, the polygons of those ids and their vertices.

    Recorded with one result, it gives the two numbers of rows, as int64.
    """

    renumber: bool
