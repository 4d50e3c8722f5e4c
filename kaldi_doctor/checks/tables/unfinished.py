"""A repair or undo that was cut off."""

from collections.abc import Iterator
from pathlib import Path

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint, Word
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.tables.backups import backups

REPAIR_UNFINISHED = Rule(
    "repair-unfinished",
    "error",
    "A repair or undo was interrupted, or is still running. Only a warning if it had changed nothing yet.",
    effect="some tables may be from before the repair and some from after; nothing is lost",
    advice="run the same `kaldi-doctor fix` again, or `kaldi-doctor undo DIR`",
)


def check_unfinished(directory: Path) -> Iterator[Finding]:
    again: list[Word] = ["kaldi-doctor", "fix", directory]
    for backup in backups(directory):
        if backup.half_done:
            message = (
                f"an unfinished {'repair' if backup.state == 'applying' else 'undo'} was interrupted or is running"
            )
            hint = Hint(
                "repair again, adding the options that you gave, or go back", again, ["kaldi-doctor", "undo", directory]
            )
            yield REPAIR_UNFINISHED.finding(message, file=backup.path, hint=hint)
        elif backup.state == "staging":
            message = "an unfinished repair was interrupted or is running"
            hint = Hint("repair again, adding the options that you gave", again)
            yield REPAIR_UNFINISHED.finding(message, file=backup.path, hint=hint, circumstance="nothing-changed")


DETECTOR = DirectoryDetector((REPAIR_UNFINISHED,), "tables", lambda subject: check_unfinished(subject.data.path))
