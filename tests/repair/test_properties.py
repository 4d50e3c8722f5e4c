"""What holds for the repair of any directory."""

import random

import pytest
from faults_support import broken_directory, contents, healthy_tables
from support import write_tables

from kaldi_doctor import Criteria, ReadSettings, RepairOptions, check, filter_directory, fix, undo

ANY_LOSS = RepairOptions(max_loss=1, prefix_speakers=True)


def recorded_lines(record):
    fields = [line.split(b"\t", 4) for line in (record / "lines.tsv").read_bytes().split(b"\n")[1:-1]]
    return {(table.decode(), int(number), line) for table, number, _, _, line in fields}


@pytest.mark.parametrize("seed", range(200))
def test_repair_is_complete_idempotent_and_undoable(seed, tmp_path):
    faults = broken_directory(tmp_path, random.Random(seed))
    before = contents(tmp_path)
    planned = fix(tmp_path, ANY_LOSS, dry_run=True)
    assert contents(tmp_path) == before
    result = fix(tmp_path, ANY_LOSS)
    after = contents(tmp_path)

    assert (planned.ok, planned.changes) == (result.ok, result.changes)
    assert (result.outcome == "repaired") == (after != before), faults
    if result.outcome != "refused":
        assert result.ok == check(tmp_path, settings=ReadSettings("tables")).ok, faults
    assert fix(tmp_path, ANY_LOSS).outcome in ("unchanged", "refused"), faults
    if result.outcome == "repaired":
        record = recorded_lines(result.record)
        for name, (content, _) in before.items():
            kept = set(after[name][0].split(b"\n")) if name in after else set()
            for number, line in enumerate(content.split(b"\n"), 1):
                assert not line.strip() or line in kept or (name, number, line) in record, (faults, name, line)
        assert undo(tmp_path).ok
    assert contents(tmp_path) == before


@pytest.mark.parametrize("seed", range(20))
def test_a_healthy_directory_is_not_touched(seed, tmp_path):
    tables = healthy_tables(random.Random(seed))
    write_tables(tmp_path, {name: [line.replace(" ", "\t") + " " for line in lines] for name, lines in tables.items()})
    assert fix(tmp_path, ANY_LOSS).outcome == "unchanged"
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(tables)


@pytest.mark.parametrize("seed", range(40))
def test_filter_without_criteria_writes_what_fix_makes(seed, tmp_path):
    source = tmp_path / "source"
    broken_directory(source, random.Random(seed))
    before = contents(source)
    copied = filter_directory(source, tmp_path / "copy", Criteria())
    assert contents(source) == before
    fixed = fix(source, RepairOptions(max_loss=1))
    assert copied.ok == fixed.ok
    assert contents(tmp_path / "copy") == ({} if fixed.outcome == "refused" else contents(source))
