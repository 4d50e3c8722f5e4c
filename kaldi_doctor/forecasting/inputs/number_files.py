"""Small files that hold only numbers, such as num_jobs and allowed_lengths.txt."""

from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.tables.reader import read_table


def whole_number(path: Path, most: int) -> int | None:
    """The content of a file such as num_jobs, if it exists."""
    if not path.exists():
        return None
    numbers = whole_numbers(path, most)
    if len(numbers) != 1:
        raise DoctorError(f"{path}: expected one number, found {len(numbers):,}")
    return numbers[0]


def whole_numbers(path: Path, most: int) -> list[int]:
    table = read_table(path)
    numbers = table.rows.numbers()
    if len(bad := np.flatnonzero(~((numbers >= 1) & (numbers <= most) & (numbers % 1 == 0)))):
        found = quoted(table.rows[bad[0]])
        raise DoctorError(f"{path}:{table.line(bad[0])}: expected a whole number from 1 to {most:,}, found {found}")
    return numbers.astype(int).tolist()
