"""The package keeps the shape that docs/architecture.md describes."""

import ast
import graphlib
import importlib
import re
from collections import Counter
from pathlib import Path

from kaldi_doctor.catalog import all_rules, rules_by_topic
from kaldi_doctor.core.rules import Rule

ROOT = Path(__file__).parent.parent
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_bytes())
    for path in (ROOT / "kaldi_doctor").rglob("*.py")
}


def imports_of(tree):
    """Wherever they stand: at the top, inside a function or under TYPE_CHECKING."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in TREES else node.module for name in inner)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


IMPORTS = {name: set(imports_of(tree)) & TREES.keys() for name, tree in TREES.items()}


def within(package):
    return {name: tree for name, tree in TREES.items() if name.startswith(f"kaldi_doctor.{package}.")}


def test_no_imports_run_in_a_circle():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(TREES)


def test_a_package_imports_only_from_the_rows_above_its_own():
    rows = re.findall(r"^\| (`[a-z`, ]+`) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    layer = {name: place for place, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}
    for name, imported in IMPORTS.items():
        if name not in ("kaldi_doctor", "kaldi_doctor.__main__"):
            own = name.split(".")[1]
            used = {module.split(".")[1] for module in imported} - {own}
            assert all(layer[other] < layer[own] for other in used), (name, used)


def test_a_class_name_has_one_meaning():
    names = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_checks_give_no_severity_and_repairs_read_none():
    for name, tree in (within("checks") | within("repair")).items():
        for node in ast.walk(tree):
            assert not (isinstance(node, ast.keyword) and node.arg == "severity"), name
            assert not (isinstance(node, ast.Attribute) and node.attr == "severity"), name


def test_every_rule_is_in_the_catalog_once():
    modules = [importlib.import_module(name) for name in TREES if not name.endswith("__main__")]
    defined = {value for module in modules for value in vars(module).values() if isinstance(value, Rule)}
    assert defined <= set(all_rules().values())
    assert len(list(rules_by_topic())) == len(all_rules())


def test_every_rule_is_named_in_a_test():
    """The signatures of logs have a stricter test of their own, which gives each a sample."""
    tests = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("*.py"))
    codes = [rule.code for topic, rule in rules_by_topic() if not topic.startswith("Logs")]
    assert [code for code in codes if f'"{code}"' not in tests] == []
