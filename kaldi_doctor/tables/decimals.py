"""A column's strings as numbers, rounded as `float` rounds them."""

import re
from collections.abc import Callable

import numpy as np

from kaldi_doctor.tables.arrays import Bytes, Floats, Ints

_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
LONGEST_NUMBER = 32
_IN_NUMBERS = np.array([byte in b"\0+-.0123456789eE" for byte in range(256)])
_LARGEST = 1e100  # so that no sum or product of a few of them overflows
_EXACT_DIGITS = 15
_POWERS_OF_TEN = 10.0 ** np.arange(LONGEST_NUMBER + 1)


def parse_decimals(window: Bytes, lengths: Ints, whole: Callable[[int], bytes]) -> Floats:
    """`window` has the first bytes of each string, and `whole` gives all of one.

    Plain digits with a point are read one place at a time for all rows; the rare rest goes to `float`.
    """
    width = window.shape[1]
    values = np.zeros(len(window))
    digits, points, decimals = np.zeros((3, len(window)), np.uint8)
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
        values[rows] = -parse_decimals(window[rows, 1:], lengths[rows] - 1, lambda row: whole(rows[row])[1:])
    for row in others[~negative & _IN_NUMBERS[window[others]].all(axis=1)]:
        if _NUMBER.fullmatch(text := whole(row)):
            values[row] = float(text)
    values[others[np.abs(values[others]) > _LARGEST]] = np.nan
    return values
