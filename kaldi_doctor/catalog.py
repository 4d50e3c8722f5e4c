"""Every rule of every command."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Severity
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, did_you_mean, quoted

TOPICS = {
    "checks": "Data directories (check)",
    "lengths": "Frame counts (frames)",
    "forecasting": "Chain forecast (egs)",
    "repair": "Repair (fix, undo, filter)",
    "importing": "Manifests (import)",
    "toolkits": "Other toolkits (batches)",
    "report": "Tables of figures (stats)",
    "logs": "Logs (explain)",
}
"""The packages that have a list of their rules in rules.py."""


def rules_by_topic() -> Iterator[tuple[str, Rule]]:
    """A package is imported only when it is reached, so that looking up a code of `check` is quick."""
    for package, topic in TOPICS.items():
        rules = importlib.import_module(f"kaldi_doctor.{package}.rules").RULES
        yield from ((topic, rule) for rule in sorted(rules, key=lambda rule: rule.code))


def all_rules() -> dict[str, Rule]:
    return {rule.code: rule for _, rule in rules_by_topic()}


@dataclass(frozen=True)
class RuleEntry:
    code: str
    severity: Severity
    topic: str
    summary: str
    effect: str
    advice: str


@dataclass
class RuleList(Result):
    rules: list[RuleEntry]

    @property
    def verdict(self) -> str:
        return counted(len(self.rules), "rule")


def list_rules(code: str | None = None) -> RuleList:
    """All the rules by topic, or the one with this code."""
    wanted = code and known_code(code)
    chosen = [(topic, rule) for topic, rule in rules_by_topic() if not wanted or rule.code == wanted]
    return RuleList([], [RuleEntry(r.code, r.severity, topic, r.summary, r.effect, r.advice) for topic, r in chosen])


def known_code(code: str) -> str:
    if not any(rule.code == code for _, rule in rules_by_topic()):
        suggestion = did_you_mean(code, all_rules()) or "`kaldi-doctor rules` lists them"
        raise DoctorError(f"there is no rule {quoted(code)}; {suggestion}")
    return code


def known_codes(*lists: str) -> list[str]:
    """The codes in some lists separated by commas."""
    return [known_code(code) for text in lists for code in text.replace(",", " ").split()]
