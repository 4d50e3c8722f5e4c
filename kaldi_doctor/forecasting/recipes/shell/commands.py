"""Following one simple command: assignments, a function, a builtin, a text tool or another script."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.recipes.shell import limits
from kaldi_doctor.forecasting.recipes.shell.builtins import BUILTINS
from kaldi_doctor.forecasting.recipes.shell.machine import Call, Remark, ShellMachine
from kaldi_doctor.forecasting.recipes.shell.parser import DECLARATIONS, parse_script
from kaldi_doctor.forecasting.recipes.shell.state import ARGUMENTS, WHOLE, ShellState, Variable, as_array
from kaldi_doctor.forecasting.recipes.shell.syntax import Assignment, Node, ShellWord, SimpleCommand
from kaldi_doctor.forecasting.recipes.shell.text_tools import PASS_UNKNOWNS_ON, TOOLS, output_of
from kaldi_doctor.forecasting.recipes.shell.values import (
    SUCCESS,
    UNDECIDED,
    Place,
    ShellValue,
    Status,
    is_known,
    known_parts,
    shown,
)

_SHELLS = ("bash", "sh")
_PREFIXES = ("nohup", "command", "builtin", "env", "nice", "time")
_IN_PLACE = re.compile("-[a-zE]*i|--in-place")


class CommandFollower(ShellMachine):
    depth = 0
    exited_at: Place | None = None
    """Where the last script left, if it did so before its end."""
    substituted = SUCCESS
    """The status of the last command substitution, which is also that of an assignment."""
    read_from: ShellValue | None = None
    """The file whose text the last command passed on unchanged."""

    def run_simple(self, command: SimpleCommand) -> None:
        self.place, self.substituted = command.place, SUCCESS
        first = command.words[0] if command.words else None
        if isinstance(first, ShellWord) and first.bare in DECLARATIONS:
            self._declare(first.bare, command.words[1:])
            return
        words = [field for word in command.words if isinstance(word, ShellWord) for field in self.fields(word)]
        limits.within(len(words), limits.MOST_WORDS, "words in one command")
        outer = {assignment.name: self.state.variables.get(assignment.name) for assignment in command.assignments}
        for assignment in command.assignments:
            self._assign(assignment)
        if not words:
            self.state.status = self.substituted
            return
        exported, self.state.exported = self.state.exported, self.state.exported | set(outer)
        with self._restoring(outer):
            self.run_call(Call(words, command.place))
        if outer:
            self.state.exported = exported

    @contextmanager
    def _restoring(self, outer: Mapping[str, Variable | None]) -> Iterator[None]:
        try:
            yield
        finally:
            for name, variable in outer.items():
                self.state.variables.pop(name, None)
                if variable is not None:
                    self.state.variables[name] = variable

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self.depth += 1
        limits.within(self.depth, limits.DEEPEST, "nested functions and scripts")
        try:
            yield
        finally:
            self.depth -= 1

    def _assign(self, assignment: Assignment) -> None:
        name, given = assignment.name, assignment.value
        if isinstance(given, ShellWord):
            key = self.key(name, self.value(assignment.subscript).text) if assignment.subscript else "0"
            value, old = self.value(given), self.get(name, key) if assignment.appends else None
            if old:
                value = ShellValue(old.text + value.text, value.place, old.premises | value.premises)
            if not assignment.subscript and self.state.variables.get(name, {}).keys() == {WHOLE}:
                del self.state.variables[name]
            self.assign(name, value, key)
            return
        items = [item for word in given for item in self.fields(word)]
        if not assignment.appends:
            self.state.variables[name] = {}
        end = self.length(name)
        for number, item in enumerate(items, end):
            if keyed := re.fullmatch(r"\[(.*?)\]=(.*)", item.text, re.DOTALL):
                self.assign(name, item._replace(text=keyed[2]), self.key(name, keyed[1]))
            else:
                self.assign(name, item, str(number))

    def _declare(self, how: str, words: list[ShellWord | Assignment]) -> None:
        flags = "x" if how == "export" else ""
        for word in words:
            for item in [word] if isinstance(word, Assignment) else self.fields(word):
                if isinstance(item, ShellValue) and item.text.startswith("-"):
                    flags += item.text
                    continue
                name = item.name if isinstance(item, Assignment) else item.text.partition("=")[0]
                becomes_local = self.locals and how in ("local", "declare", "typeset") and "g" not in flags
                if becomes_local and name not in self.locals[-1]:
                    self.locals[-1][name] = self.state.variables.get(name)
                    if isinstance(item, ShellValue):
                        self.state.variables.pop(name, None)
                self._declare_one(name, flags, item)
        self.state.status = SUCCESS

    def _declare_one(self, name: str, flags: str, item: Assignment | ShellValue) -> None:
        if "x" in flags:
            self.state.exported |= {name}
        if "A" in flags:
            self.state.associative |= {name}
        if isinstance(item, Assignment):
            self._assign(item)
        elif "=" in item.text:
            self.assign(name, item._replace(text=item.text.partition("=")[2]))
        if "i" in flags and (value := self.get(name)):
            self.assign(name, value._replace(text=self.calculated(value.text)))
        if set(flags) & set("nlu"):
            self.assign(name, self.unknown(f"{self.place} declares {name} in a way that is not modelled"))

    def run_call(self, call: Call) -> None:
        self.place, self.read_from = call.place, None
        if call.program not in ("exit", "return"):
            self.last_said = ""
        if function := self.state.functions.get(call.program):
            self._call_function(function, call)
        elif not any(known_parts(call.program)) and call.program and not call.args:
            self.state.status = UNDECIDED
        elif (status := self.programs.run(self, call)) is not None:
            self.state.status = status
        elif builtin := BUILTINS.get(call.program):
            with self._deeper():
                status = builtin(self, call)
            self.state.status = status
        elif call.name in (*_PREFIXES, *_SHELLS) and call.args and not {"-v", "-c"} & set(call.args[:1]):
            skipped = (re.match(r"-|\w+=|[0-9]+$", word) for word in call.args)
            self.run_call(
                call.without(1 + next((at for at, skip in enumerate(skipped) if not skip), len(call.args) - 1))
            )
        elif call.name in _SHELLS and len(call.args) > 1:
            self.run_script(parse_script(call.args[1], call.place), call if len(call.args) == 2 else call.without(3))
        elif call.program in TOOLS:
            self._use_tool(call)
        elif script := self._script_called(call):
            self._call_script(script, call)
        else:
            self.say(
                self.unknown(f"{call.place} takes the output of {quoted(shown(call.name))}, which is not run").text
            )
            self.state.status = Status(None, awaited="/" in call.program)

    def _call_function(self, body: Node, call: Call) -> None:
        self.locals.append({ARGUMENTS: self.state.variables.get(ARGUMENTS)})
        self.state.variables[ARGUMENTS] = as_array(call.words[1:])
        try:
            with self._deeper(), self._restoring(self.locals[-1]), self.landing("return"):
                self.run(body)
        finally:
            self.locals.pop()

    def _use_tool(self, call: Call) -> None:
        texts: list[ShellValue] = []

        def read(files: list[str]) -> str:
            given = self.state.input or self.unknown(f"{call.place} reads its input")
            texts.extend(given if name == "-" else self.content(name) for name in files or ["-"])
            self.spend(text := "".join(each.text for each in texts))
            return text

        output = output_of(call.program, call.args, read)
        mark = self.unknowns.like(*call.args, *(each.text for each in texts))
        if output is None or (mark and call.program not in PASS_UNKNOWNS_ON):
            output = mark or self.unknown(f"{call.place} takes the output of {call.program}, which is not run").text
        if call.program in ("sed", "perl") and any(map(_IN_PLACE.match, call.args)):
            self._edit_in_place(call)
        self.say(output)
        self.last_said = "" if self.glancing else shown(output)
        self.read_from = texts[0] if len(texts) == 1 and texts[0].text == output else None
        found = bool(output) or call.program != "grep"
        self.state.status = Status(found if is_known(output) or call.program == "echo" else None)

    def _edit_in_place(self, call: Call) -> None:
        *others, last = (word for word in call.args if not word.startswith("-") or word == call.args[-1])
        files = [name for name in others if self.state.files.get(self.path(name)) or os.path.isfile(self.path(name))]
        for name in (*files, last):
            self.write(name, self.unknown(f"{call.place} edits it with {call.program}"))

    def _script_in(self, name: str) -> Node | None:
        path = self.path(name)
        if written := self.state.files.get(path):
            return parse_script(written.text, written.place) if any(known_parts(written.text)) else None
        return self.disk.script(path) if is_known(name) and path not in self.state.files else None

    def _script_called(self, call: Call) -> Node | None:
        path = self.path(call.program)
        if not is_known(path) or not self.programs.follows(path):
            return None
        is_shell = path.endswith(".sh") or re.match(r"#![^\n]*\b(ba)?sh\b", self.disk.text(path) or "")
        return self._script_in(call.program) if is_shell else None

    def _call_script(self, script: Node, call: Call) -> None:
        """Its caller is followed further even if it fails, since the rest of the recipe may still be clear."""
        if (failure := self.run_script(script, call)) and is_known("".join(call.args)) and not self.forks:
            self.stops.append(failure)
        if not self.state.status.ok:
            self.state.status = Status(None, awaited=True)

    def run_script(self, script: Node, call: Call) -> Remark | None:
        """In a new shell. Returns the error exit that it surely ends with, if any."""
        outer, outer_locals = self.state, self.locals
        variables = {name: outer.variables[name] for name in outer.exported if name in outer.variables}
        variables |= dict.fromkeys(("0", "BASH_SOURCE"), as_array(call.words[:1])) | {
            ARGUMENTS: as_array(call.words[1:])
        }
        self.state = ShellState(outer.folder, variables, exported=outer.exported, files=dict(outer.files))
        self.locals, self.last_said = [], ""
        with self._deeper(), self.landing("exit", "return", "break", "continue") as jumps:
            self.run(script)
        outer.files, outer.status, outer.output = self.state.files, self.state.status, outer.output + self.state.output
        self.state, self.locals = outer, outer_locals
        self.exited_at = jumps[0].place if jumps else None
        if not jumps or outer.status.ok is not False:
            return None
        said = f" after printing {quoted(self.last_said.strip(), 160)}" if self.last_said.strip() else ""
        return Remark(jumps[0].place, f"the script exits with an error{said}")

    def source(self, call: Call) -> None:
        self.state.status = SUCCESS
        if self.programs.source(self, call):
            return
        if (script := self._script_in(call.program)) is None:
            self.cannot_read(f"the sourced file {quoted(os.path.normpath(call.program))} {self.lack(call.program)}")
            return
        own = {"BASH_SOURCE": as_array(call.words[:1])} | ({ARGUMENTS: as_array(call.words[1:])} if call.args else {})
        with self._deeper(), self._restoring({name: self.state.variables.get(name) for name in own}):
            self.state.variables |= own
            with self.landing("return"):
                self.run(script)
