"""What can be wrong with one entry."""

from enum import IntEnum


class Fault(IntEnum):
    NONE = 0
    UNCHECKED = 1
    """A pipe that tells nothing, or not all, until it is run."""
    BAD_ENTRY = 2
    """The entry is empty, or is neither a file name nor a command."""
    MISSING = 3
    UNREADABLE = 4
    NO_FINAL_BAR = 5
    NO_PROGRAM = 6
    PIPE_FAILED = 7
    TIMED_OUT = 8
    BAD_OFFSET = 9
    EMPTY = 10
    CUT_SHORT = 11
    UNDERSTATED = 12
    """A WAV header declares fewer samples than follow it."""
    FORMAT = 13
    """Intact, but of the wrong kind: a vector for a matrix, or audio that a program in its pipe does not take."""
    DAMAGED = 14
    BAD_RANGE = 15
    TOO_LARGE = 16
    NOT_FINITE = 17
    PACKED = 18
    """Audio inside one of kaldiio's archives, given to a program that does not read those."""
    COLUMNS_DIFFER = 19
    """The files of one entry, one for each channel, have different rates or lengths."""


class Unusable(Exception):
    """Reading an entry stopped. `source` is the file at fault, where there is one."""

    def __init__(self, fault: Fault, detail: str = "", source: str = "") -> None:
        self.fault = fault
        self.detail = detail
        self.source = source


def not_understood(what: str) -> Unusable:
    return Unusable(Fault.UNCHECKED, what)
