"""The rules as a list, as one explanation, and as the manual's page."""

from collections.abc import Iterator
from itertools import groupby

from kaldi_doctor.catalog import RuleList


def rule_lines(result: RuleList) -> Iterator[str]:
    if len(result.rules) == 1:
        rule = result.rules[0]
        yield from (f"{rule.code} ({rule.severity})", f"  {rule.summary}")
        yield from (f"  effect: {rule.effect}", f"  next:   {rule.advice}")
        return
    width = max(len(rule.code) for rule in result.rules)
    for topic, rules in groupby(result.rules, key=lambda rule: rule.topic):
        yield topic
        yield from (f"  {rule.code:{width}}  {rule.severity:7}  {rule.summary}" for rule in rules)


def manual_page(result: RuleList) -> str:
    lines = [
        "# Rules",
        "",
        "`kaldi-doctor rules CODE` prints one rule. `python scripts/write_rules.py` writes this page.",
        "The severity is the usual one; a finding says so when its case is milder or worse.",
    ]
    for topic, rules in groupby(result.rules, key=lambda rule: rule.topic):
        lines += ["", f"## {topic}", "", "| Code | Severity | Fault | Effect | Next step |", "|---|---|---|---|---|"]
        for rule in rules:
            cells = (f"`{rule.code}`", rule.severity, *map(_cell, (rule.summary, rule.effect, rule.advice)))
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def _cell(text: str) -> str:
    parts = text.replace("|", "\\|").split("`")
    parts[::2] = [prose.replace("<", "&lt;").replace("*", "\\*") for prose in parts[::2]]
    return "`".join(parts)
