"""Every rule of every command."""

import difflib
import importlib
import pkgutil
from dataclasses import dataclass

from kaldi_doctor.errors import DoctorError
from kaldi_doctor.findings import RULES, Result, Rule, Severity
from kaldi_doctor.wording import counted, quoted

TOPICS = {
    "rules": "Data directories (check)",
    "checking": "Data directories (check)",
    "lengths": "Frame counts (frames)",
    "media": "Reading audio and features",
    "chain": "Chain forecast (egs)",
    "repair": "Repair (fix, undo, filter)",
    "toolkits": "Other toolkits (batches)",
    "logs": "Logs (explain)",
}


def all_rules() -> dict[str, Rule]:
    """By code. Rules stand beside the code that finds them, so this imports every module that may have some."""
    for topic in TOPICS:
        package = importlib.import_module(f"kaldi_doctor.{topic}")
        for module in pkgutil.walk_packages(getattr(package, "__path__", []), f"{package.__name__}."):
            importlib.import_module(module.name)
    return dict(sorted(RULES.items()))


def topic_of(rule: Rule) -> str:
    return TOPICS[rule.module.split(".")[1]]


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
    known = all_rules()
    chosen = [known[known_code(code)]] if code else list(known.values())
    entries = [RuleEntry(r.code, r.severity, topic_of(r), r.summary, r.effect, r.advice) for r in chosen]
    return RuleList([], sorted(entries, key=lambda entry: list(TOPICS.values()).index(entry.topic)))


def known_code(code: str) -> str:
    if code not in all_rules():
        similar = difflib.get_close_matches(code, all_rules())
        way_on = f"did you mean {' or '.join(similar)}?" if similar else "`kaldi-doctor rules` lists them"
        raise DoctorError(f"there is no rule {quoted(code)}; {way_on}")
    return code
