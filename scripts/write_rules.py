#!/usr/bin/env python3
"""Write docs/rules.md from the registry of rules."""

from pathlib import Path

from kaldi_doctor.catalog import rules
from kaldi_doctor.render.rules import manual_page

(Path(__file__).parent.parent / "docs" / "rules.md").write_text(manual_page(rules()), encoding="utf-8")
