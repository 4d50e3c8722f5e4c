"""Going both ways where only a real run could tell which way a script goes.

A way that ends in an error exit is a guard, such as a test for a GPU or for a file that is still to be made. The
question is what the script does when all goes well, so such a way is dropped.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from kaldi_doctor.forecasting.recipes.shell.expansion import Expander
from kaldi_doctor.forecasting.recipes.shell.state import ShellState
from kaldi_doctor.forecasting.recipes.shell.values import Place, ShellValue, Status


class Jump(Exception):
    """`kind` is exit, return, break or continue. `levels` counts the loops that the last two leave."""

    def __init__(self, kind: str, place: Place, levels: int = 1) -> None:
        self.kind, self.place, self.levels = kind, place, levels


class _Departure(NamedTuple):
    """A jump that may or may not have been made. Its state is merged in where the jump leads."""

    jump: Jump
    state: ShellState
    unknown: ShellValue


Way = Callable[[], object]


class Brancher(Expander):
    def __init__(self, state: ShellState, place: Place) -> None:
        super().__init__(state, place)
        self.undecided: list[Place] = []
        """The tests that the current command depends on, apart from those that only await a file."""
        self.forks = 0
        self.glancing = False
        """Whether this way is looked into only to see what it would change."""
        self.departures: list[_Departure] = []

    def branch(self, status: Status, place: Place, if_true: Way, if_false: Way) -> None:
        likely, other = (if_false, if_true) if status.ok is False else (if_true, if_false)
        if status.certain:
            likely()
            return
        start, doubts = self.state, [place] if status.ok is None and not status.awaited else []
        first, jump = self._explored(likely, start, doubts, glance=False)
        if status.premise and not _is_guard(first, jump):
            second, other_jump = self._explored(other, start, doubts, glance=True)
            if not _is_guard(second, other_jump):
                first.prefer_to(second, status.premise)
            self._go_on(first, jump)
            return
        second, other_jump = self._explored(other, start, doubts, glance=False)
        if _is_guard(first, jump):
            self._go_on(second, other_jump)
        elif _is_guard(second, other_jump):
            self._go_on(first, jump)
        else:
            self._join((first, jump), (second, other_jump), place)

    def _explored(
        self, way: Way, start: ShellState, doubts: list[Place], glance: bool
    ) -> tuple[ShellState, Jump | None]:
        undecided, glancing, departures = self.undecided, self.glancing, len(self.departures)
        self.state, self.undecided, self.glancing = start.copy(), undecided + doubts, glancing or glance
        self.forks += 1
        try:
            way()
        except Jump as jump:
            return self.state, jump
        finally:
            self.undecided, self.glancing = undecided, glancing
            self.forks -= 1
            if glance:
                del self.departures[departures:]
        return self.state, None

    def _go_on(self, state: ShellState, jump: Jump | None) -> None:
        self.state = state
        if jump:
            raise jump

    def _join(self, one: tuple[ShellState, Jump | None], two: tuple[ShellState, Jump | None], place: Place) -> None:
        why = f"it depends on the test at {place}, which only a real run can decide"
        unknown = ShellValue(self.unknowns.mark(why), place)
        (state, jump), (other, other_jump) = (two, one) if one[1] and not two[1] else (one, two)
        if other_jump:
            self.departures.append(_Departure(other_jump, other, unknown))
        else:
            state.merge(other, unknown)
        self._go_on(state, jump)

    @contextmanager
    def landing(self, *kinds: str) -> Iterator[list[Jump]]:
        """Where jumps of these kinds lead. Afterwards the list holds the jump that was surely made, if any."""
        earlier = len(self.departures)
        landed: list[Jump] = []
        try:
            yield landed
        except Jump as jump:
            if jump.kind not in kinds:
                raise
            landed.append(jump)
        arrived = [each for each in self.departures[earlier:] if each.jump.kind in kinds]
        self.departures[earlier:] = [each for each in self.departures[earlier:] if each.jump.kind not in kinds]
        for departure in arrived:
            if landed and _is_guard(self.state, landed[0]):
                self.state, landed[0] = departure.state, departure.jump
            else:
                self.state.merge(departure.state, departure.unknown)


def _is_guard(state: ShellState, jump: Jump | None) -> bool:
    return bool(jump and jump.kind == "exit" and not state.status.ok)
