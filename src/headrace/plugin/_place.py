"""Where a Loader stands, and its `state_dict`: plain data that is the same on every rank."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from headrace._errors import ArgumentError
from headrace.plugin._plan import Leg, Setting

_FORMAT = "headrace loader"
_VERSION = 1
MOST_EPOCHS = 2**31
MOST_RANKS = 2**20
_MOST_LEGS = 200


class Place(NamedTuple):
    epoch: int = 0
    legs: tuple[Leg, ...] = ()  # of this epoch, so far
    before: int = 0  # the batches of earlier epochs, where only a source knows their length

    @property
    def steps(self) -> int:
        return sum(leg.steps for leg in self.legs)

    def following(self) -> Place:
        return Place(self.epoch + 1, (), self.before + self.steps)


class Order(NamedTuple):
    """What a resumed run takes over, whatever its own pipeline would choose."""

    seed: int
    window: int  # of length buckets, which by default follows the batch size


class State(NamedTuple):
    place: Place
    order: Order
    readers: Sequence[dict[str, Any]]  # their descriptions


def dump(state: State) -> dict[str, Any]:
    place = state.place
    return {
        "format": _FORMAT,
        "version": _VERSION,
        "epoch": place.epoch,
        "legs": [leg.setting._asdict() | {"steps": leg.steps} for leg in place.legs],
        "before": place.before,
        **state.order._asdict(),
        "readers": [dict(description) for description in state.readers],
    }


def load(given: Any) -> State:
    if not isinstance(given, Mapping) or given.get("format") != _FORMAT:
        raise ArgumentError(
            f"load_state_dict() takes what a Loader's state_dict() gave, not {given!r:.80}."
        )
    if given.get("version") != _VERSION:
        raise ArgumentError(
            f"The loader's state has version {given.get('version')!r}, and this headrace reads "
            f"version {_VERSION}. Upgrade headrace."
        )
    try:
        _whole(len(given["legs"]), _MOST_LEGS)
        legs = tuple(_leg(**leg) for leg in given["legs"])
        place = Place(_whole(given["epoch"], MOST_EPOCHS), legs, _whole(given["before"]))
        order = Order(_whole(given["seed"], 2**63), _whole(given["window"]))
        return State(place, order, [dict(description) for description in given["readers"]])
    except (KeyError, TypeError, ValueError):
        raise damaged() from None


def damaged() -> ArgumentError:
    return ArgumentError("The loader's state is incomplete or damaged. Use an earlier one.")


def _leg(ranks: Any, batch: Any, drop_last: Any, steps: Any) -> Leg:
    setting = Setting(_whole(ranks, MOST_RANKS, 1), _whole(batch, least=1), bool(drop_last))
    return Leg(setting, _whole(steps, least=1))


def _whole(value: Any, most: int = 2**40, least: int = 0) -> int:
    if type(value) is not int or not least <= value <= most:
        raise ValueError
    return value
