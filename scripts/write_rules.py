#!/usr/bin/env python3
"""Write the manual's index of rules, docs/rules.md, and a page for each topic under docs/rules/."""

import argparse
import re
from itertools import groupby
from pathlib import Path

from kaldi_doctor.catalog import RuleEntry, list_rules

INDEX = """\
# Rules

Every finding has the code of a rule. Follow a code below to read what the fault is, what it leads to and what to do
next. `kaldi-doctor rules CODE` prints the same in a terminal.

`python scripts/write_rules.py` writes these pages from the rules in the source.
"""
TOPIC = """\
# Rules: {topic}

Each rule has its usual severity here; a finding can be milder or worse. In a command, a word in capitals stands for
a path or value of yours. The [index](../rules.md) lists the rules of all topics.
"""
NAMES = ("check", "cmvn", "filter", "fix", "nslt", "segments", "sox", "text")
"""Commands and tables, which keep their small letter at the start of a sentence."""


def pages() -> dict[str, str]:
    """The text of each page, by its path below docs/."""
    index, written = INDEX, {}
    for topic, group in groupby(list_rules().rules, key=lambda rule: rule.topic):
        rules = list(group)
        path = f"rules/{'-'.join(topic.partition('(')[0].lower().split())}.md"
        links = ",\n".join(f"[{rule.code}]({path}#{rule.code})" for rule in rules)
        index += f"\n## [{topic}]({path})\n\n{links}\n"
        written[path] = TOPIC.format(topic=topic) + "".join(map(section, rules))
    return {"rules.md": index, **written}


def section(rule: RuleEntry) -> str:
    is_command = re.fullmatch(r"(kaldi-doctor|steps/\S+|utils/\S+) [^,;`]+", rule.advice)
    advice = f"run `{rule.advice}`" if is_command else rule.advice
    return (
        f"\n## {rule.code}\n\n{sentence(rule.summary)}\n\n"
        f"- **Severity:** {rule.severity}\n"
        f"- **Effect:** {sentence(rule.effect)}\n"
        f"- **Next step:** {sentence(advice)}\n"
    )


def sentence(text: str) -> str:
    """Add the capital and the full stop, and escape what Markdown would take for markup."""
    first_word = re.match(r"[a-z]+(?=[ ,;]|$)", text)
    if first_word and first_word[0] not in NAMES:
        text = text[0].upper() + text[1:]
    parts = text.removesuffix(".").split("`")
    parts[::2] = [re.sub(r"[\\<*~$]", r"\\\g<0>", prose) for prose in parts[::2]]
    return "`".join(parts) + "."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--docs", type=Path, default=Path(__file__).parent.parent / "docs", help="where to write")
    docs = parser.parse_args().docs
    written = pages()
    (docs / "rules").mkdir(parents=True, exist_ok=True)
    for old in docs.glob("rules/*.md"):
        old.unlink()
    for path, text in written.items():
        (docs / path).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
