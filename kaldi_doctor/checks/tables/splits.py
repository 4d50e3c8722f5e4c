"""Split folders that no longer match the tables they were cut from."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kaldi_doctor.checks.detector import TableDetector
from kaldi_doctor.checks.offers import fix_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.reader import UnreadableTable, parse_table
from kaldi_doctor.tables.schema import KNOWN, WITHOUT_IDS, may_be_side_table
from kaldi_doctor.tables.table import Table

SPLIT_STALE = Rule(
    "split-stale",
    "warning",
    "A split folder holds other lines than the directory's tables.",
    effect="Kaldi's steps reuse a split folder unless feats.scp is newer, so they would work on the old lines",
    advice="kaldi-doctor fix DIR",
)

SPLIT_TABLES = [name for name, spec in KNOWN.items() if spec.is_split]


def split_folders(data: DataDir) -> list[Path]:
    paths = [data.path / name for name in data.files if re.fullmatch(r"split\d+(utt|reco)?", name)]
    return [path for path in paths if path.is_dir()]


def holds_only_copies(folder: Path) -> bool:
    """Whether nothing can point into the folder, as entries do into one in which features were extracted."""
    names = (name for _, _, files in os.walk(folder) for name in files)
    return all(name in KNOWN or name in WITHOUT_IDS or may_be_side_table(name, guess=True) for name in names)


def check_splits(subject: Subject, table: Table) -> Iterator[Finding]:
    """One finding for each folder whose copies of this table differ from it."""
    for folder in split_folders(subject.data):
        if len(ids := stale_ids(folder, table)):
            message = f"{folder.name} is out of date: {table.name} differs for {counted(len(ids), 'id')}"
            hint = fix_hint(subject.measured, "set the folder aside, so that Kaldi splits again")
            if not holds_only_copies(folder):
                hint = Hint(
                    "split the directory again by hand; a repair leaves this folder, as it holds other files too"
                )
            yield SPLIT_STALE.finding(
                f"{message}, such as {quoted(ids[0])}",
                file=folder,
                ids=ids,
                table=table.name,
                space=KNOWN[table.name].space,
                hint=hint,
            )


def stale_ids(folder: Path, table: Table) -> Column:
    """The keys of the lines that only the table has, or only the folder's copies of it."""
    jobs = sorted((job for job in folder.iterdir() if job.name.isdecimal()), key=lambda job: int(job.name))
    parts = [job / table.name for job in jobs if (job / table.name).is_file()]
    content = b"".join(part.read_bytes() for part in parts)
    if not parts or np.array_equal(np.frombuffer(content, np.uint8), table.content):
        return table.keys[:0]
    try:
        copies = parse_table(folder / table.name, content)
    except UnreadableTable:
        return table.keys
    if table.name == "utt2spk":
        # Kaldi writes these copies afresh, with single spaces.
        places = table.keys.find(copies.keys)
        gone = (places < 0) | ~copies.values.equals(table.values.take(places))
        new = copies.keys.find(table.keys) < 0
    else:
        gone, new = table.rows.find(copies.rows) < 0, copies.rows.find(table.rows) < 0
    return stacked(copies.keys.take(gone), table.keys.take(new)).distinct()[0]


DETECTOR = TableDetector((SPLIT_STALE,), "tables", check_splits, SPLIT_TABLES)
