"""A signature is one known kind of log message, with what it means and what to do about it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from kaldi_doctor.core.findings import Severity
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.logs.command_templates import CommandTemplate, with_new_dir
from kaldi_doctor.logs.phrases import (
    PossibleCause,
    RuleCodes,
    caught_phrase,
    cause_sentences,
    fill_advice,
    fill_phrase,
    rule_codes,
)
from kaldi_doctor.logs.template import Fields, template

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


@dataclass(eq=False)
class Signature:
    name: str
    patterns: Sequence[str]
    """Templates of the log message; any one is enough. The field `id` collects the utterances concerned."""
    message: str
    advice: str | Sequence[PossibleCause]
    """What to do. If the message can have several causes, those causes, likeliest first."""
    commands: Sequence[CommandTemplate] = ()
    """Up to three commands that go with the advice, best first."""
    role: MessageRole = MessageRole.CAUSE
    effect: str = ""
    in_toolkit: Mapping[str, str] = field(default_factory=dict)
    """More advice, with each toolkit's own options. A log that shows its toolkit gets only the advice for that one."""
    caught_by: RuleCodes = ()
    """The rule of `check`, `egs` or `batches` that finds the fault before a run."""
    caught_when: Callable[[Fields], object] | None = None
    """A test of the fields, if the rule finds only some cases of the fault."""
    needs: Sequence[str] = ()
    """Templates, one of which must also occur in the log."""
    when: Callable[[Fields], object] | None = None
    """A test that the fields of the message must pass."""
    details: Sequence[str] = ()
    """Templates of other lines, which add fields if the log has them."""
    clues: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each name becomes an empty field if one of its templates occurs in the log."""
    derive: Callable[[Fields], Fields] | None = None
    """Computes further fields from those that were read."""
    confirmed_by: Callable[[Fields], object] | None = None
    """Like `when`, but it also sees the fields from details and clues, and the derived ones."""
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
    lost_field: str = ""
    """For a loss that the program reports as one number, the field that holds it."""
    unit: str = "utterance"
    """For a loss, what is lost."""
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
            advice=self.hint(None, None).text,
        )

    def catching_rules(self, fields: Fields) -> tuple[str, ...]:
        """The rules that find the fault which these fields describe, whichever of its possible causes it has."""
        return rule_codes(self.caught_by) if not self.caught_when or self.caught_when(fields) else ()

    def hint(self, found: Fields | None, recipe: Path | None, advice: str | None = None) -> Hint:
        """Offer the commands that can run in the recipe's directory, and describe the others in the prose.

        `found` are the fields of a log. Without them, this is the advice of the manual, which lists every cause.
        """
        fields = with_new_dir(found or {})
        sentences = [fill_advice(sentence, fields) for sentence in ([advice] if advice else self._advice(found))]
        offered = []
        for command in (each for each in self.commands if each.can_help(fields, recipe)):
            if arguments := command.runnable(fields, recipe):
                offered.append((command.does, arguments))
            else:
                sentences.append(command.described(fields))
        if rules := self.catching_rules(fields):
            sentences.append(f"The fault is {caught_phrase(rules)}")
        if offered:
            subjects = _ORDINALS if len(offered) > 1 else ("This command",)
            sentences.append("; ".join(f"{subject} {does}" for subject, (does, _) in zip(subjects, offered)))
        return Hint(". ".join(sentences), *(arguments for _, arguments in offered))

    def _advice(self, found: Fields | None) -> list[str]:
        if isinstance(self.advice, str):
            sentences = [self.advice]
        else:
            allowed = [cause for cause in self.advice if found is None or not cause.when or cause.when(found)]
            sentences = cause_sentences(allowed or self.advice)
        ran = (found or {}).get("toolkit")
        return sentences + [f"In {name}, {text}" for name, text in self.in_toolkit.items() if ran in (name, None)]
