"""`if` and `return`. See `rewrite` for the code that calls these."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Self

from headrace._caller import call_site
from headrace._errors import ArgumentError, Error
from headrace._graph.conditionals.expressions import tracker_for
from headrace._graph.conditionals.places import UNSET, Attribute, Place, WatchedItems, variables_of
from headrace._graph.conditionals.scopes import Scope, Tracker
from headrace._graph.conditionals.values import Junction, Unmerged, frozen
from headrace._graph.nodes import DataNode


class _Returned(BaseException):
    """Leaves a branch whose samples have all returned, while the function goes on for others."""


class Frame:
    """One call of a function that has an `if`."""

    def __init__(self) -> None:
        # For each per-sample branch that is being run: what its places held when it began.
        self.journals: list[dict[Place, Any]] = []
        self.returns: list[tuple[Scope, Any]] = []
        self.outermost: Junction | None = None  # of the first per-sample `if`

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.returns and self.outermost:
            self.outermost.tracker.scope = self.outermost.scope

    def conditional(self, variables: Callable[[], object]) -> Conditional:
        return Conditional(self, variables)

    def note(self, place: Place) -> None:
        for journal in self.journals:
            if place not in journal:
                journal[place] = place.get()

    def attribute(self, owner: Any, name: str, text: str) -> Any:
        self.note(Attribute(owner, name, text))
        return owner

    def items(self, owner: Any, text: str) -> Any:
        return WatchedItems(owner, text, self.note) if self.journals else owner

    def leave(self, value: Any) -> Any:
        """`return value`, for the samples that have come this far."""
        if not (self.outermost and (self.journals or self.returns)):
            return value
        self.returns.append((self.outermost.tracker.scope, frozen(value)))
        return self.result()

    def result(self) -> Any:
        """Call when no sample is left in the current branch."""
        if self.journals:
            raise _Returned
        assert self.outermost
        scopes, values = zip(*self.returns, strict=True)
        return self.outermost._replace(branches=scopes).merge("the returned value", values)


class _Outcome(NamedTuple):
    """The end of a branch that did not return."""

    scope: Scope
    values: dict[Place, Any]
    copies: dict[Place, Any]


class Conditional:
    """An `if` with all its `elif`s. Each branch is a `with` block of this object."""

    def __init__(self, frame: Frame, variables: Callable[[], object]) -> None:
        self.open = True  # some samples have not taken a branch yet
        self._frame = frame
        self._variables = variables
        self._returns = len(frame.returns)
        self._junction: Junction | None = None  # from the first per-sample condition on
        self._rest: Scope | None = None  # while a per-sample branch is being run
        self._outcomes: list[_Outcome] = []

    def takes(self, condition: Any) -> bool:
        """Whether to run the branch that has this condition."""
        if tracker := tracker_for(condition):
            label = f"`if` ({call_site()})"
            if self._junction is None:
                whole = tracker.seen_from(tracker.scope, condition)
                self._junction = Junction(tracker, label, tracker.scope, whole, ())
                if not (self._frame.journals or self._frame.returns):
                    self._frame.outermost = self._junction
            self._begin(tracker, *tracker.fork(condition, label))
            return True
        if condition:
            self.open = False
            if self._junction:
                tracker = self._junction.tracker
                self._begin(tracker, tracker.scope, tracker.scope)
        return not self.open

    def _begin(self, tracker: Tracker, scope: Scope, rest: Scope) -> None:
        tracker.scope, self._rest = scope, rest
        self._frame.journals.append({place: place.get() for place in variables_of(self._variables)})

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> bool:
        if self._junction is None:
            return False
        tracker = self._junction.tracker
        if self._rest:
            journal = self._frame.journals.pop()
            values = {place: place.get() for place in journal}
            changed = {place: v for place, v in values.items() if v is not journal[place]}
            if kind is None:
                copies = {place: frozen(value) for place, value in changed.items()}
                self._outcomes.append(_Outcome(tracker.scope, values, copies))
            for place in changed:
                place.set(journal[place])
            tracker.scope, self._rest = self._rest, None
        if kind not in (None, _Returned):
            tracker.scope = self._junction.scope
            del self._frame.returns[self._returns :]
        return kind is _Returned

    def check_break(self) -> None:
        if self._junction:
            raise ArgumentError(
                f"`break` ({call_site()}) depends on {self._junction.label}, but a loop must run "
                "as often for every sample. Use `continue` or `return`, or keep a flag."
            )

    def finish(self) -> bool:
        """Merge the branches. Returns whether they all returned."""
        junction, outcomes = self._junction, self._outcomes
        if junction is None or not outcomes:
            return junction is not None
        tracker = junction.tracker
        junction = junction._replace(branches=[outcome.scope for outcome in outcomes])
        if len(outcomes) == 1:
            junction = junction._replace(scope=outcomes[0].scope)
        elif len(self._frame.returns) > self._returns:
            scope = tracker.union(junction.scope, junction.whole, junction.branches, junction.label)
            assert isinstance(scope.members, DataNode)
            junction = junction._replace(scope=scope, whole=scope.members)
        tracker.scope = junction.scope
        for place in dict.fromkeys(place for outcome in outcomes for place in outcome.values):
            before = place.get()
            if (after := self._merged(junction, place, before)) is not before:
                place.set(after)
        return False

    def _merged(self, junction: Junction, place: Place, before: Any) -> Any:
        first, *_ = values = [outcome.values.get(place, before) for outcome in self._outcomes]
        # A number that every branch assigns becomes a DataNode, even if it is the same one.
        kept = len(values) == 1 or first is before or not isinstance(first, (int, float))
        if kept and all(value is first for value in values):
            return first
        if any(value is UNSET for value in values):
            return Unmerged(
                f"{junction.label}: `{place.text}` is not set in every branch, but is used "
                "afterwards. Set it before the `if`, or in all branches."
            )
        copies = [o.copies.get(place, v) for o, v in zip(self._outcomes, values, strict=True)]
        try:
            return junction.merge(f"`{place.text}`", copies)
        except Error as error:  # it may be a temporary that is never read again
            return Unmerged(str(error))


def load(value: Any) -> Any:
    """Read a variable that a branch assigns to."""
    return value.fail() if type(value) is Unmerged else value
