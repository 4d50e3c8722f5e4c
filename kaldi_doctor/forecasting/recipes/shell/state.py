"""All that a script has changed so far. It is copied to look into a branch, and copies are merged afterwards."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from kaldi_doctor.forecasting.recipes.shell.syntax import Node
from kaldi_doctor.forecasting.recipes.shell.values import SUCCESS, ShellValue, Status

Variable = Mapping[str, ShellValue]
"""By subscript. As in bash, a plain variable is element "0". Never changed in place."""

ARGUMENTS = "@"
"""The variable that holds $1 and those after it."""
WHOLE = "?"
"""The subscript of an element that makes all of an array unknown, its length included."""

T = TypeVar("T")


def as_array(values: list[ShellValue]) -> Variable:
    return {str(number): value for number, value in enumerate(values)}


@dataclass
class ShellState:
    folder: str = "."
    variables: dict[str, Variable] = field(default_factory=dict)
    functions: dict[str, Node] = field(default_factory=dict)
    exported: frozenset[str] = frozenset()
    associative: frozenset[str] = frozenset()
    files: dict[str, ShellValue | None] = field(default_factory=dict)
    """What the script would have written, by absolute path. None is for what it would have removed."""
    input: ShellValue | None = None
    output: str = ""
    status: Status = SUCCESS
    refuses_unset: bool = False
    unread: str = ""
    """An unknown mark, once a file or an `eval` that may set any variable could not be read."""

    def copy(self) -> "ShellState":
        return replace(self, variables=dict(self.variables), functions=dict(self.functions), files=dict(self.files))

    @property
    def arguments(self) -> list[ShellValue]:
        return list(self.variables.get(ARGUMENTS, {}).values())

    def merge(self, other: "ShellState", unknown: ShellValue) -> None:
        """Either state may be the true one, so what differs becomes unknown."""
        for name in _differing(self.variables, other.variables, _texts):
            ours, theirs = self.variables.get(name, {}), other.variables.get(name, {})
            is_plain = name != ARGUMENTS and {*ours, *theirs} <= {"0"}
            self.variables[name] = {"0" if is_plain else WHOLE: unknown}
        for path in _differing(self.files, other.files, lambda content: content and content.text):
            # If only one branch makes a file, the other is there for when it has been made before.
            one, two = self.files.get(path), other.files.get(path)
            self.files[path] = unknown if one and two else one or two
        self.functions = other.functions | self.functions
        self.unread = self.unread or other.unread
        if self.output != other.output:
            self.output = unknown.text
        if self.status.ok != other.status.ok:
            self.status = Status(None, awaited=self.status.awaited or other.status.awaited)

    def prefer_to(self, other: "ShellState", premise: str) -> None:
        """This state is the true one if the premise holds, so what differs rests on that premise."""
        for name in _differing(self.variables, other.variables, _texts):
            if variable := self.variables.get(name):
                self.variables[name] = {
                    key: value._replace(premises=value.premises | {premise}) for key, value in variable.items()
                }
        if self.status.ok != other.status.ok and self.status.certain:
            self.status = self.status._replace(premise=premise)


def _texts(variable: Variable | None) -> dict[str, str] | None:
    return None if variable is None else {key: value.text for key, value in variable.items()}


def _differing(one: Mapping[str, T], two: Mapping[str, T], gist: Callable[[T | None], object]) -> list[str]:
    names = (name for name in {**one, **two} if one.get(name) is not two.get(name))
    return [name for name in names if gist(one.get(name)) != gist(two.get(name))]
