"""What was read from a recipe."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from kaldi_doctor.forecasting.recipes.data_steps import AlignmentStep, DataVersion
from kaldi_doctor.forecasting.recipes.shell.disk import RecipeDisk
from kaldi_doctor.forecasting.recipes.shell.values import Place


@dataclass(frozen=True)
class RecipeLine:
    file: str
    line: int | None
    """None if `file` is not a script, but says where else the value is given, as "--recipe" does."""

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class RecipeValue(RecipeLine):
    """The value of one of the trainer's options or of ours, with the line that sets it."""

    option: str
    value: str


@dataclass(frozen=True)
class RecipeGap(RecipeLine):
    """Something that reading could not settle."""

    kind: Literal["unresolved", "not-modelled", "stops"]
    message: str
    option: str | None = None
    """What supplies it."""
    changes_counts: bool = False

    @property
    def is_serious(self) -> bool:
        """Whether it is a finding too."""
        return self.changes_counts or self.kind == "stops"


@dataclass(frozen=True)
class LineEdit(RecipeValue):
    """A change that advice needs."""

    is_new: bool
    """The recipe does not pass the option yet, and the line is that of the trainer's call."""

    def __str__(self) -> str:
        value = shlex.quote(self.value)
        if self.is_new:
            return f"add `{self.option} {value}` to the call at {self.where}"
        what = "the lattices' job count" if self.option == "--lat-nj" else self.option
        return f"change {what} to `{value}` {'at' if self.line else 'in'} {self.where}"


@dataclass(frozen=True)
class Recipe(RecipeLine):
    """The file and line are those of the trainer's call."""

    script: str
    values: list[RecipeValue]
    gaps: list[RecipeGap]
    premises: list[str]
    """What the values take for granted."""
    beside: frozenset[str] = field(repr=False)
    """The options that were given beside --recipe."""
    data: DataVersion | None = field(repr=False)
    """How the trainer's --feat-dir is made."""
    disk: RecipeDisk = field(repr=False)
    missing_scripts: bool = field(repr=False)
    changes_network: bool = field(repr=False)
    """Whether it will write another xconfig over the one in --dir."""
    alignments: list[AlignmentStep] = field(repr=False)
    """Those that run before the trainer, apart from the one that makes its lattices."""
    shared: dict[str, Place] = field(repr=False)
    """The line of use for each option whose variable also feeds another value."""
    places: Mapping[str, tuple[Place, str]] = field(repr=False)
    """For an option of a shell script that the recipe calls itself: that call, and the option's name there."""
    edited_at: Place | None = field(default=None, repr=False)
    """Where it last edits the given directory in place. The forecast takes that to have happened."""

    def edits_for(self, args: Sequence[str]) -> list[LineEdit]:
        """Where each option of some advice is to be set."""
        edits, words = [], iter(args)
        for word in words:
            option, equals, value = word.partition("=")
            edits.append(self._edit(option, value if equals else next(words, "")))
        return edits

    def _edit(self, option: str, value: str) -> LineEdit:
        call, name = self.places.get(option, ((self.file, self.line), option))
        if setter := next((each for each in reversed(self.values) if each.option == option), None):
            file, line = self.shared.get(option) or (setter.file, setter.line)
            return LineEdit(file, line, name, value, False)
        if option == "--lat-nj":
            return LineEdit("the step that makes the lattices", None, option, value, False)
        if option in self.beside:
            return LineEdit("the command line", None, option, value, False)
        return LineEdit(*call, name, value, True)
