#!/usr/bin/env python3
"""Write docs/rules.md from the registry of rules."""

from pathlib import Path

from kaldi_doctor.catalog import list_rules
from kaldi_doctor.render.rules import manual_page

(Path(__file__).parent.parent / "docs" / "rules.md").write_text(manual_page(list_rules()), encoding="utf-8")
