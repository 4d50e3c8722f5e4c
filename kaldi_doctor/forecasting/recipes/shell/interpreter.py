"""Following a script's control flow: lists, pipes, redirections, tests and loops."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.recipes.shell import limits, syntax
from kaldi_doctor.forecasting.recipes.shell.branching import Jump
from kaldi_doctor.forecasting.recipes.shell.builtins import status_of_number
from kaldi_doctor.forecasting.recipes.shell.commands import CommandFollower
from kaldi_doctor.forecasting.recipes.shell.conditions import NUMERIC, tested
from kaldi_doctor.forecasting.recipes.shell.patterns import matches, without_classes
from kaldi_doctor.forecasting.recipes.shell.state import as_array
from kaldi_doctor.forecasting.recipes.shell.syntax import Node, ShellWord
from kaldi_doctor.forecasting.recipes.shell.values import (
    FAILURE,
    SUCCESS,
    UNDECIDED,
    Place,
    ShellValue,
    Status,
    is_known,
    known_parts,
)

_ANY_JUMP = ("exit", "return", "break", "continue")
_LONGEST_MATCHED = 200
_MOST_REPEATS = 3
_UNDECIDED_ROUNDS = 3
"""How often a loop of unknown length is followed. Each round spreads what is unknown one step further."""


class Interpreter(CommandFollower):
    steps = 0

    def run(self, node: Node) -> None:
        self.steps += 1
        limits.within(self.steps, limits.MOST_STEPS, "commands")
        match node:
            case syntax.SimpleCommand():
                self.run_simple(node)
            case syntax.CommandList(commands):
                self.state.status = self.state.status if commands else SUCCESS
                for command in commands:
                    self.run(command)
            case syntax.AndOr(first, rest):
                self._chain(self._decided(first), rest)
            case syntax.IfClause(condition, then, otherwise):
                self.branch(self._decided(condition), self.place, lambda: self.run(then), lambda: self.run(otherwise))
            case syntax.Pipeline():
                self._pipeline(node)
            case syntax.Redirected():
                self._redirected(node)
            case syntax.Subshell(body):
                self.say(self._in_subshell(body).text)
            case syntax.ForLoop():
                self._for(node)
            case syntax.WhileLoop():
                self._while(node)
            case syntax.CaseClause(subject, arms):
                self._case(self.value(subject), subject.place, arms)
            case syntax.FunctionDefinition(name, body):
                self.state.functions[name], self.state.status = body, SUCCESS
            case syntax.BracketTest(words):
                self.state.status = self._bracket_test(words)
            case syntax.ArithmeticCommand(expression):
                self.place, self.last_said = expression.place, ""
                self.state.status = status_of_number(self.calculated(self.value(expression).text))
            case syntax.SyntaxFault(message):
                raise DoctorError(message)

    def _decided(self, condition: Node) -> Status:
        """A test of a value that rests on a premise rests on it too."""
        self.forget_premises()
        self.run(condition)
        premises, status = self.forget_premises(), self.state.status
        return status._replace(premise=min(premises)) if premises and status.certain else status

    def _chain(self, status: Status, rest: list[tuple[str, Node]]) -> None:
        def go_on(ok: bool) -> None:
            self.state.status = Status(ok)
            for at, (operator, command) in enumerate(rest):
                if ok == (operator == "&&"):
                    self._chain(self._decided(command), rest[at + 1 :])
                    return

        if not rest:
            self.state.status = status
            return
        self.branch(status, self.place, lambda: go_on(True), lambda: go_on(False))
        if status.awaited and self.state.status.ok is None:
            self.state.status = status

    def _in_subshell(self, body: Node, given: ShellValue | None = None) -> ShellValue:
        """Its output. Of what it changes, only files last."""
        outer, outer_locals, self.state, self.locals = self.state, self.locals, self.state.copy(), []
        self.state.output, self.state.input = "", given or outer.input
        with self.landing(*_ANY_JUMP):
            self.run(body)
        inner, self.state, self.locals = self.state, outer, outer_locals
        outer.files, outer.status = inner.files, inner.status
        return self._output(inner.output)

    def _output(self, text: str) -> ShellValue:
        is_passed_on = self.read_from and self.read_from.text == text
        return self.read_from if self.read_from and is_passed_on else ShellValue(text, self.place)

    def substitute(self, part: syntax.Substitution) -> ShellValue:
        place, status, output = self.place, self.state.status, self._in_subshell(part.body)
        self.place, self.substituted, self.state.status = place, self.state.status, status
        if not part.as_file:
            return output._replace(text=output.text.rstrip("\n"))
        name = f"/dev/fd/{self.steps}"
        self.state.files[name] = output
        return ShellValue(name, place)

    def _pipeline(self, pipeline: syntax.Pipeline) -> None:
        if len(pipeline.commands) == 1:
            self.run(pipeline.commands[0])
        else:
            text = None
            for command in pipeline.commands:
                text = self._in_subshell(command, text)
            self.say(text.text if text else "")
        if pipeline.negated:
            self.state.status = self.state.status.negated()

    def _redirected(self, node: syntax.Redirected) -> None:
        given, target, appends = None, None, False
        for redirect in node.redirects:
            self.place = redirect.target.place
            value = self.value(redirect.target)
            if redirect.operator in ("<<", "<<-", "<<<"):
                given = ShellValue(
                    value.text + ("\n" if redirect.operator == "<<<" else ""), self.place, value.premises
                )
            elif redirect.operator == "<" and redirect.stream in ("", "0"):
                given = self.content(value.text)
            elif redirect.stream in ("", "1") and redirect.operator != "<&" and value.text != "1":
                target, appends = os.devnull if value.text == "2" else value.text, redirect.operator.endswith(">>")
        with self._reading(given), self._writing(target, appends):
            if given and isinstance(node.body, syntax.SimpleCommand) and not (node.body.words or node.body.assignments):
                self.read_from = given
                self.say(given.text)
            else:
                self.run(node.body)

    @contextmanager
    def _reading(self, given: ShellValue | None) -> Iterator[None]:
        outer, self.state.input = self.state.input, given or self.state.input
        try:
            yield
        finally:
            if given:
                self.state.input = outer

    @contextmanager
    def _writing(self, target: str | None, appends: bool) -> Iterator[None]:
        if target is None:
            yield
            return
        outer, self.state.output = self.state.output, ""
        try:
            yield
        finally:
            written, self.state.output = self._output(self.state.output), outer
            if appends and target != os.devnull:
                old = self.content(target)
                written = old._replace(text=old.text + written.text)
                self.spend(written.text)
            if target != os.devnull:
                self.write(target, written)

    def _round(self, body: Node) -> None:
        with self.landing("continue") as jumps:
            self.run(body)
        if jumps and jumps[0].levels > 1:
            raise Jump("break", jumps[0].place, -jumps[0].levels)

    @contextmanager
    def _loop(self) -> Iterator[None]:
        """Negative levels stand for a `continue` that leaves this loop."""
        with self.landing("break") as jumps:
            yield
        if jumps and abs(levels := jumps[0].levels) > 1:
            raise Jump("break" if levels > 0 else "continue", jumps[0].place, abs(levels) - 1)

    def _unknown_rounds(self, one_round: Callable[[], object]) -> None:
        place = self.place
        for _ in range(_UNDECIDED_ROUNDS):
            self.branch(UNDECIDED, place, one_round, lambda: None)

    def _for(self, loop: syntax.ForLoop) -> None:
        items = [item for word in loop.words for item in self.fields(word)]
        self.state.status = SUCCESS
        with self._loop():
            for item in items:
                self.assign(loop.name, item)
                if item.text and not any(known_parts(item.text)):
                    self._unknown_rounds(lambda: self._round(loop.body))
                else:
                    self._round(loop.body)

    def _while(self, loop: syntax.WhileLoop) -> None:
        def one_round() -> None:
            self._round(loop.body)
            self.run(loop.step)

        with self._loop():
            rounds, earlier = 0, len(self.departures)
            while (status := self._decided(loop.condition)).certain and status.ok:
                rounds += 1
                limits.within(rounds, limits.MOST_ROUNDS, "rounds of one loop")
                one_round()
                if sum(each.jump.kind != "continue" for each in self.departures[earlier:]) >= _UNDECIDED_ROUNDS:
                    break
            if not status.certain or status.ok:
                self._unknown_rounds(one_round)
        self.state.status = SUCCESS

    def _case(self, subject: ShellValue, place: Place, arms: list[syntax.CaseArm]) -> None:
        def enter(at: int) -> None:
            self.run(arms[at].body)
            if arms[at].ending == ";&" and arms[at + 1 :]:
                enter(at + 1)
            elif arms[at].ending == ";;&":
                self._case(subject, place, arms[at + 1 :])

        self.state.status = SUCCESS
        for at, arm in enumerate(arms):
            answers = {matches(subject.text, self.pattern(word)) for word in arm.patterns}
            if answers != {False}:
                status = Status(True, min(subject.premises, default="")) if True in answers else UNDECIDED
                self.branch(status, place, lambda: enter(at), lambda: self._case(subject, place, arms[at + 1 :]))  # noqa: B023 (called at once)
                return

    def _bracket_test(self, words: list[ShellWord]) -> Status:
        self.place, self.last_said = words[0].place if words else self.place, ""
        sign = words[1].bare if len(words) == 3 else None
        if sign in ("=", "==", "!="):
            status = Status(matches(self.value(words[0]).text, self.pattern(words[2])))
            return status.negated() if sign == "!=" else status
        if sign == "=~":
            return self._regex_test(self.value(words[0]), self.pattern(words[2], re.escape))
        texts = [self.value(word).text for word in words]
        if sign in NUMERIC:
            texts[::2] = map(self.calculated, texts[::2])
        if len(texts) == 2 and texts[0] == "-v":
            return SUCCESS if self.get(texts[1]) else UNDECIDED if self.state.unread else FAILURE
        return tested(texts, self.file_test)

    def _regex_test(self, subject: ShellValue, pattern: str) -> Status:
        self.assign("BASH_REMATCH", self.unknown(f"{self.place} has a match that is not modelled"), "?")
        # A repeated group, or many repeats, can take Python for ever to match.
        is_quick = not re.search(r"\)[*+{]", pattern) and len(re.findall("[*+{]", pattern)) <= _MOST_REPEATS
        if not is_known(subject.text + pattern) or len(subject.text) > _LONGEST_MATCHED or not is_quick:
            return UNDECIDED
        try:
            found = re.search(without_classes(pattern), subject.text)
        except (re.error, OverflowError):
            return UNDECIDED
        groups = [found[0], *found.groups("")] if found else []
        self.state.variables["BASH_REMATCH"] = as_array([subject._replace(text=group) for group in groups])
        return Status(bool(found))
