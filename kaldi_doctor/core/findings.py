"""One thing that a command found, and lists of such things."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from kaldi_doctor.core.hints import Hint

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

Space = Literal["utterance", "speaker", "recording"]
"""What a set of ids names."""

Circumstance = Literal[
    "side-table",  # the table is not one of Kaldi's own
    "has-features",  # features have been made from the faulty audio or segment, and can be read
    "no-features",  # the directory has no features that the finding could be about
    "no-segments",  # whole recordings are the utterances
    "line-ends",  # only the ends of lines are affected
    "nothing-changed",  # an interrupted repair had not yet touched a table
    "all-shorter",  # the features are shorter than their audio throughout, as after removing silence
    "surplus",  # statistics cover more frames than the directory has
    "ambiguous",  # the evidence allows more than one reading, so only the owner can mend it
    "harmless",  # the difference may well be meant
    "few",  # a small share is affected
    "most",  # more than half is affected
    "all",  # everything is affected
]
"""A fact that sets one case of a rule apart. A profile may judge by it, and a repair may act on it."""


class Cause(NamedTuple):
    """Points to the finding that another one follows from."""

    code: str
    file: str | None


@dataclass(frozen=True)
class Finding:
    """One cause in one file, however many lines it affects. Fields declared with `repr=False` stay out of JSON."""

    code: str
    severity: Severity
    file: str | None
    line: int | None
    count: int
    ids: Sequence[str]
    """Every utterance, recording or speaker affected. A table's column serves here without being decoded."""
    message: str
    effect: str
    hint: str = field(init=False)
    """`next_step` on one line."""
    commands: list[list[str]] = field(init=False, compare=False)
    next_step: Hint = field(repr=False)
    evidence: Sequence[str] = ()
    """Lines to show as they are, such as a quotation from a log."""
    table: str | None = None
    """The name of the table that it is about."""
    space: Space | None = None
    """What the ids name."""
    caused_by: Cause | None = None
    knock_ons: Sequence["Finding"] = ()
    """The findings that follow from this one, and are folded under it."""
    shared_with: Sequence[str] = field(default=(), repr=False)
    """The tables that have this very fault, if the finding stands for several."""
    circumstance: Circumstance | None = field(default=None, repr=False)
    unchecked: str = field(default="", repr=False)
    """What could not be checked because of it."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "hint", str(self.next_step))
        object.__setattr__(self, "commands", list(map(list, self.next_step.commands)))

    @property
    def as_cause(self) -> Cause:
        return Cause(self.code, self.file)


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Most severe first. Within a severity the given order stays, so causes can precede their effects."""
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def folded(findings: Sequence[Finding]) -> list[Finding]:
    """Move each knock-on under its first cause. It stands alone if that cause is absent, or milder than itself."""
    places: dict[Cause | None, int] = {}
    for place, finding in enumerate(findings):
        places.setdefault(finding.as_cause, place)

    def head_of(place: int) -> int:
        cause = places.get(findings[place].caused_by, place)
        is_milder = SEVERITIES.index(findings[cause].severity) > SEVERITIES.index(findings[place].severity)
        return place if cause == place or is_milder else head_of(cause)

    heads = [head_of(place) for place in range(len(findings))]
    followers: dict[int, list[Finding]] = {head: [] for head in heads}
    for place, head in enumerate(heads):
        if head != place:
            followers[head].append(findings[place])
    return [
        replace(findings[head], knock_ons=followers[head]) if followers[head] else findings[head]
        for head in sorted(followers)
    ]


def unfolded(findings: Iterable[Finding]) -> Iterator[Finding]:
    for finding in findings:
        yield replace(finding, knock_ons=()) if finding.knock_ons else finding
        yield from finding.knock_ons
