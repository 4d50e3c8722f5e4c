"""One known kind of log message, with its explanation."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from kaldi_doctor.core.findings import Severity
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import shortened
from kaldi_doctor.logs.template import Fields, template

UNKNOWN_DIR = "DATA_DIR"
_OPTIONAL = re.compile(r"\[([^\[\]]*)\]")
_FIELD = re.compile(r"\{(\w+)\}")


class MessageRole(IntEnum):
    """How much a message tells. Failures are reported in this order."""

    CAUSE = 0
    """It names what is wrong, and is an error even if the job exited with 0."""
    LOSS = 1
    """An utterance is skipped. A few are normal, so the share decides."""
    SYMPTOM = 2
    """A real error with several possible causes, reported when its log names none."""
    KNOCK_ON = 3
    """It follows from another failure, and is reported only when no log shows that one."""
    CAUTION = 4
    """The run goes on, but a careful user wants to know."""
    REMARK = 5
    """It looks alarming, and is common in healthy runs."""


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


def fill(phrase: str, fields: Fields, escape: Callable[[str], str] = shortened) -> str:
    """Put the fields in, leaving out each part in square brackets that names a missing one."""
    known = {"dir": UNKNOWN_DIR, **fields}
    kept = _OPTIONAL.sub(lambda part: part[1] if set(_FIELD.findall(part[1])) <= known.keys() else "", phrase)
    return _FIELD.sub(lambda name: escape(known[name[1]]), kept)


@dataclass(eq=False)
class Signature:
    name: str
    seen: Sequence[str]
    """Templates, any of which shows it. The field `id` collects the utterances concerned."""
    says: str
    next: str
    role: MessageRole = MessageRole.CAUSE
    effect: str = ""
    caught_by: str | None = None
    """The rule of `check`, `egs` or `batches` that finds the fault before a run."""
    needs: Sequence[str] = ()
    """Templates, one of which must stand in the same log."""
    when: Callable[[Fields], object] | None = None
    details: Sequence[str] = ()
    """Templates that add fields where the log has them."""
    derive: Callable[[Fields], Fields] | None = None
    hides: Sequence[str] = ()
    """The names of signatures that are less exact, or follow from this one."""
    downstream: bool = False
    """Whether a failure in an earlier step's log would explain it."""
    harmless_in_success: bool = False
    """Whether to pass it over in a job that exited with 0 and logged no error."""
    out_of: Sequence[str] = ()
    """For a loss, the closing lines whose numbers add up to the utterances that the program saw."""
    uncounted: bool = False
    """For a loss, whether those lines leave the lost utterances out."""
    broken_at: float = 0.25
    """For a loss, the share from which it points at broken data."""

    def __post_init__(self) -> None:
        self.code = f"log-{self.name}"
        self.templates = [template(text) for text in self.seen]
        severity = _SEVERITIES.get(self.role, "error")
        effect = self.effect or _EFFECTS[self.role]
        self.rule = Rule(self.code, severity, fill(self.says, {}), effect=effect, advice=self.hint({}))

    def hint(self, fields: Fields) -> str:
        link = f" (caught before a run by the rule {self.caught_by})" if self.caught_by else ""
        return fill(self.next, fields, shlex.quote) + link
