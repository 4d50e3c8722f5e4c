"""A column's strings as numbers, rounded as `float` rounds them."""

import re
from typing import TYPE_CHECKING

import numpy as np

from kaldi_doctor.tables.arrays import Floats

if TYPE_CHECKING:
    from kaldi_doctor.tables.column import Column

_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_LONGEST_NUMBER = 32
_IN_NUMBERS = np.array([byte in b"\0+-.0123456789eE" for byte in range(256)])
_LARGEST = 1e100  # so that no sum or product of a few of them overflows
_EXACT_DIGITS = 15
_POWERS_OF_TEN = 10.0 ** np.arange(_LONGEST_NUMBER + 1)


def parse_decimals(column: "Column") -> Floats:
    """Plain digits with a point are read one place at a time for all rows; the rare rest goes to `float`."""
    lengths = column.lengths
    width = int(min(lengths.max(initial=1), _LONGEST_NUMBER))
    window = column.window(width)
    values = np.zeros(len(column))
    digits, points, decimals = np.zeros((3, len(column)), np.uint8)
    for characters in np.ascontiguousarray(window.T):
        digit = characters - np.uint8(ord("0"))
        is_digit = (digit < 10).view(np.uint8)
        values *= is_digit * np.uint8(9) + np.uint8(1)
        values += digit * is_digit
        digits += is_digit
        decimals += is_digit & points
        points += characters == ord(".")
    values /= _POWERS_OF_TEN.take(decimals)
    plain = (digits + points == lengths) & (points <= 1) & (digits > 0)
    rounded = plain & (digits > _EXACT_DIGITS)
    values[rounded] = window[rounded].view(f"S{width}")[:, 0].astype(np.float64)
    values[~plain] = np.nan
    others = np.flatnonzero(~plain & (digits > 0))
    negative = (window[others, 0] == ord("-")) & (digits + points + 1 == lengths)[others]
    if negative.any():
        rows = others[negative]
        values[rows] = -parse_decimals(type(column)(column.data, column.starts[rows] + 1, column.ends[rows]))
    for row in others[~negative & _IN_NUMBERS[window[others]].all(axis=1)]:
        if _NUMBER.fullmatch(text := column.raw(row)):
            values[row] = float(text)
    values[np.abs(values) > _LARGEST] = np.nan
    return values
