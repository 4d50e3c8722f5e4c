"""The rules of `fix`, `undo` and `filter`."""

from kaldi_doctor.repair import fix, frames, prune, stand_in, subset, undo

RULES = (
    *(fix.REFUSED, fix.SET_ASIDE, fix.WITHOUT_TABLE, fix.LAST_LINE_TRUSTED),
    frames.NOT_WRITTEN,
    prune.BACKUPS_LARGE,
    *(stand_in.DROPPED, stand_in.KEPT_MORE),
    *(subset.NOT_COPIED, subset.CODE_UNMATCHED),
    *(undo.EDITED_SINCE, undo.TABLES_MADE_SINCE),
)
