"""The manual's pages of rules are current, and each rule can be looked up in them and in a terminal."""

import re
import subprocess
import sys
from pathlib import Path

from kaldi_doctor.catalog import all_rules, list_rules
from kaldi_doctor.render.prose import wrapped
from kaldi_doctor.render.rules import rule_lines

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"


def pages(docs):
    paths = [docs / "rules.md", *docs.glob("rules/*")]
    return {path.relative_to(docs): path.read_text(encoding="utf-8") for path in paths}


def test_the_pages_are_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/write_rules.py", "--docs", tmp_path], check=True)
    is_current = pages(DOCS) == pages(tmp_path)
    assert is_current, "run scripts/write_rules.py"


def test_every_link_and_anchor_resolves():
    written = {(DOCS / path).resolve(): text for path, text in pages(DOCS).items()}
    for path, text in written.items():
        for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", text):
            page = written[(path.parent / target).resolve()]
            assert not anchor or page.count(f"\n## {anchor}\n") == 1, (path, anchor)


def test_the_index_links_every_rule_once():
    linked = re.findall(r"\[([^]]+)\]\(rules/[^)#]+#\1\)", pages(DOCS)[Path("rules.md")])
    assert sorted(linked) == sorted(all_rules())


def test_a_terminal_of_80_columns_holds_the_list_and_a_rule():
    for result in (list_rules(), list_rules("log-speaker-order")):
        shown = [re.sub("\x1b\\[\\d+m", "", line) for line in wrapped(rule_lines(result), 80)]
        assert [line for line in shown if len(line) > 80 and "`" not in line] == []
        assert len(shown) > len(list(rule_lines(result)))
