"""The output of `kaldi-doctor rules`: the list of all rules, or the explanation of one."""

from collections.abc import Iterator
from itertools import groupby

import click

from kaldi_doctor.catalog import RuleEntry, RuleList
from kaldi_doctor.render.prose import Prose


def rule_lines(result: RuleList) -> Iterator[str]:
    if len(result.rules) == 1:
        rule = result.rules[0]
        yield _title(rule)
        yield Prose(f"  {rule.summary}", hang=2)
        yield Prose(f"  effect: {rule.effect}", hang=10)
        yield Prose(f"  next:   {rule.advice}", hang=10)
        return
    for topic, rules in groupby(result.rules, key=lambda rule: rule.topic):
        yield topic
        yield from (Prose(f"  {_title(rule)}: {rule.summary}", hang=6) for rule in rules)


def _title(rule: RuleEntry) -> str:
    return f"{click.style(rule.code, bold=True)} ({rule.severity})"
