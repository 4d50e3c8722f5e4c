"""What builtin commands and models of programs may do with the shell that is being followed."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from kaldi_doctor.forecasting.recipes.shell.branching import Brancher, Jump
from kaldi_doctor.forecasting.recipes.shell.disk import RecipeDisk
from kaldi_doctor.forecasting.recipes.shell.state import ShellState, Variable
from kaldi_doctor.forecasting.recipes.shell.syntax import Node
from kaldi_doctor.forecasting.recipes.shell.values import (
    FAILURE,
    SUCCESS,
    UNDECIDED,
    Place,
    ShellValue,
    Status,
    is_known,
    shown,
)


class Call(NamedTuple):
    """A command with its words expanded."""

    words: list[ShellValue]
    place: Place

    @property
    def program(self) -> str:
        return self.words[0].text

    @property
    def name(self) -> str:
        return os.path.basename(self.program)

    @property
    def args(self) -> list[str]:
        return [word.text for word in self.words[1:]]

    def without(self, count: int) -> "Call":
        return Call(self.words[count:], self.place)


class Remark(NamedTuple):
    place: Place
    text: str


class ProgramModels(ABC):
    """What is known of the programs around a script."""

    @abstractmethod
    def run(self, shell: "ShellMachine", call: Call) -> Status | None:
        """Model a call that is not a builtin or a function. None leaves it to the shell."""

    @abstractmethod
    def follows(self, path: str) -> bool:
        """Whether a script that is called should be read too."""

    @abstractmethod
    def source(self, shell: "ShellMachine", call: Call) -> bool:
        """Model the sourcing of a file, in place of reading it. The call starts with the file's name."""

    @abstractmethod
    def may_be_made(self, path: str) -> bool:
        """Whether some program may make or change this file before the script gets to it."""

    @abstractmethod
    def note_write(self, shell: "ShellMachine", path: str) -> None: ...

    def assigned(self, name: str, value: ShellValue) -> ShellValue:
        return value


class ShellMachine(Brancher):
    def __init__(self, disk: RecipeDisk, programs: ProgramModels, place: Place) -> None:
        super().__init__(ShellState(disk.root), place)
        self.disk, self.programs = disk, programs
        self.stops: list[Remark] = []
        """Where bash would surely end with an error. Reading goes on past them."""
        self.unread: list[Remark] = []
        """Code that may set variables and could not be read."""
        self.last_said = ""
        """What the last command printed."""
        self.first_script: ShellValue | None = None
        """The $0 of the script that the user named."""
        self.locals: list[dict[str, Variable | None]] = []
        """For each function that is running, the variables that it has made local and their outer values."""

    @abstractmethod
    def run(self, node: Node) -> None: ...

    @abstractmethod
    def run_call(self, call: Call) -> None: ...

    @abstractmethod
    def source(self, call: Call) -> None: ...

    def assign(self, name: str, value: ShellValue, key: str = "0") -> None:
        super().assign(name, self.programs.assigned(name, value), key)

    def unset(self, name: str) -> str:
        # A name in capitals may be in the environment of the real run.
        if self.state.refuses_unset and not self.state.unread and not name.isupper():
            self.stop(f"${name} is not set, which `set -u` makes an error")
        return self.state.unread

    def stop(self, why: str) -> None:
        if not self.forks:
            self.stops.append(Remark(self.place, shown(why)))

    def leave(self, kind: str, status: Status, levels: int = 1) -> Status:
        self.state.status = status
        raise Jump(kind, self.place, levels)

    def cannot_read(self, what: str) -> None:
        if not self.glancing:
            self.unread.append(Remark(self.place, shown(what)))
        self.state.unread = self.unknown(f"it may be set at {self.place}, but {what}").text

    def say(self, text: str) -> None:
        self.state.output += text
        self.spend(self.state.output)

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.state.folder, name))

    def content(self, name: str) -> ShellValue:
        """What the script would find in a file: what it has written itself, or else what is there now."""
        path = self.path(name)
        if not is_known(name):
            return ShellValue(self.unknowns.like(name), self.place)
        if written := self.state.files.get(path):
            return written
        if path == os.devnull:
            return ShellValue("", self.place)
        if path not in self.state.files and (text := self.disk.text(path)) is not None and "\0" not in text:
            return ShellValue(text.replace("\r\n", "\n").removeprefix("\ufeff"), Place(self.disk.name(path), 1))
        problem = "is not a text file of 1 MiB or less" if os.path.exists(path) else "does not exist yet"
        return self.unknown(f"{self.place} reads {self.disk.name(path)}, which {problem}")

    def lack(self, name: str) -> str:
        """Why a file's text cannot be read, as words to follow its name."""
        if written := self.state.files.get(self.path(name)):
            return f"is unknown, as {self.unknowns.why(written.text)}"
        if not is_known(name):
            return f"is unknown, as {self.unknowns.why(name)}"
        return "is removed by the script" if self.path(name) in self.state.files else "is not there"

    def write(self, name: str, content: ShellValue | None) -> None:
        """Only in memory. None removes the file."""
        self.state.files[self.path(name)] = content
        if not self.glancing:
            self.programs.note_write(self, self.path(name))

    def file_test(self, test: str, name: str) -> Status:
        if not name or not is_known(name):
            return UNDECIDED if name else FAILURE
        path = self.path(name)
        if self.programs.may_be_made(path):
            return Status(None, awaited=True)
        if self.state.files.get(path):
            return FAILURE if test == "-d" else SUCCESS
        found = path not in self.state.files and _ON_DISK.get(test, os.path.exists)(path)
        return Status(found, f"[ {test} {self.disk.name(path)} ] stays {'true' if found else 'false'} ({self.place})")


_ON_DISK: dict[str, Callable[[str], bool]] = {
    "-f": os.path.isfile,
    "-d": os.path.isdir,
    "-L": os.path.islink,
    "-h": os.path.islink,
    "-x": lambda path: os.access(path, os.X_OK),
    "-s": lambda path: os.path.exists(path) and os.path.getsize(path) > 0,
}
