"""The rules of `fix`, `undo` and `filter`."""

from kaldi_doctor.repair import fix, subset, undo

RULES = (
    fix.REFUSED,
    fix.SET_ASIDE,
    subset.NOT_COPIED,
    subset.CODE_UNMATCHED,
    undo.EDITED_SINCE,
)
