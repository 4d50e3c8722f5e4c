"""A signature is one known kind of log message, with what it means and what to do about it."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from kaldi_doctor.core.findings import Severity
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import shortened
from kaldi_doctor.logs.command_templates import PLACEHOLDERS, CommandTemplate, with_new_dir
from kaldi_doctor.logs.template import Fields, template

_OPTIONAL = re.compile(r"\[([^\[\]]*)\]")
_FIELD = re.compile(r"\{(\w+)\}")
_ORDINALS = ("The first command", "the second", "the third")


class MessageRole(IntEnum):
    """How much a message says about why a job failed. Failures are reported in this order."""

    CAUSE = 0
    """It names what is wrong, and is an error even if the job exited with 0."""
    LOSS = 1
    """An utterance is skipped. A few are normal, so the share of skipped utterances decides the severity."""
    SYMPTOM = 2
    """A real error with several possible causes. It is reported if its log names no cause."""
    KNOCK_ON = 3
    """It follows from another failure, and is an error only if no log shows that failure."""
    CAUTION = 4
    """The run goes on, but its result may be worse."""
    REMARK = 5
    """It looks alarming, but is common in healthy runs."""


_EFFECTS = {
    MessageRole.CAUSE: "the step stops, or goes on without the data concerned",
    MessageRole.LOSS: "these utterances are left out, and the job still succeeds unless none remains",
    MessageRole.SYMPTOM: "the step stops, or goes on without the data concerned",
    MessageRole.KNOCK_ON: "the run stops",
    MessageRole.CAUTION: "the run goes on",
    MessageRole.REMARK: "the run goes on",
}
_SEVERITIES: dict[MessageRole, Severity] = {
    MessageRole.LOSS: "warning",
    MessageRole.CAUTION: "warning",
    MessageRole.REMARK: "note",
}


def fill_phrase(phrase: str, fields: Fields, escape: Callable[[str], str] = shortened) -> str:
    """Put the fields in. A part in square brackets is left out if it names a field that the log lacks."""
    known = {"dir": PLACEHOLDERS["dir"], **fields}
    kept = _OPTIONAL.sub(lambda part: part[1] if set(_FIELD.findall(part[1])) <= known.keys() else "", phrase)
    return _FIELD.sub(lambda name: escape(known[name[1]]), kept)


@dataclass(eq=False)
class Signature:
    name: str
    patterns: Sequence[str]
    """Templates of the log message; any one is enough. The field `id` collects the utterances concerned."""
    message: str
    advice: str
    commands: Sequence[CommandTemplate] = ()
    """Up to three commands that go with the advice, best first."""
    role: MessageRole = MessageRole.CAUSE
    effect: str = ""
    caught_by: str | None = None
    """The rule of `check`, `egs` or `batches` that finds the fault before a run."""
    needs: Sequence[str] = ()
    """Templates, one of which must also occur in the log."""
    when: Callable[[Fields], object] | None = None
    """A test that the fields of the message must pass."""
    details: Sequence[str] = ()
    """Templates of other lines, which add fields if the log has them."""
    derive: Callable[[Fields], Fields] | None = None
    """Computes further fields from those that were read."""
    hides: Sequence[str] = ()
    """The names of signatures that are less exact than this one, or follow from it."""
    downstream: bool = False
    """Whether a failure in an earlier step's log would explain it."""
    advises_other_logs: bool = False
    """Whether its advice is to explain other logs, which is no help if the whole directory has been read."""
    harmless_in_success: bool = False
    """Whether to disregard it in a job that exited with 0 and logged no error."""
    out_of: Sequence[str] = ()
    """For a loss, the program's closing lines, whose numbers add up to the utterances that it saw."""
    uncounted: bool = False
    """For a loss, whether those lines leave the lost utterances out."""
    broken_at: float = 0.25
    """For a loss, the share from which it is an error."""

    def __post_init__(self) -> None:
        self.code = f"log-{self.name}"
        self.templates = [template(text) for text in self.patterns]

    def rule(self) -> Rule:
        return Rule(
            self.code,
            _SEVERITIES.get(self.role, "error"),
            fill_phrase(self.message, {}),
            effect=self.effect or _EFFECTS[self.role],
            advice=self.hint({}, None).text,
        )

    def hint(self, fields: Fields, recipe: Path | None, advice: str | None = None) -> Hint:
        """Offer the commands that can run in the recipe's directory, and describe the others in the prose."""
        fields = with_new_dir(fields)
        sentences = [fill_phrase(advice or self.advice, fields, shlex.quote)]
        offered = []
        for command in self.commands:
            if arguments := command.runnable(fields, recipe):
                offered.append((command.does, arguments))
            else:
                sentences.append(command.described(fields))
        if self.caught_by:
            sentences.append(f"The fault is caught before a run by the rule {self.caught_by}")
        if offered:
            subjects = _ORDINALS if len(offered) > 1 else ("This command",)
            sentences.append("; ".join(f"{subject} {does}" for subject, (does, _) in zip(subjects, offered)))
        return Hint(". ".join(sentences), *(arguments for _, arguments in offered))
