"""What Kaldi allows in a directory, and the toolkit does not."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted

ENTRY_UNSUPPORTED = Rule(
    "entry-unsupported",
    "error",
    "wav.scp has a pipe, which WeNet, FunASR and an ESPnet dump do not run; or for WeNet, a space in a path.",
    effect="the toolkit stops there, or leaves the utterance out",
    advice="write the audio to files whose paths have no spaces, and name those",
)
SEGMENTS_UNSUPPORTED = Rule(
    "segments-unsupported",
    "error",
    "The directory has segments, which FunASR, WeSpeaker and an ESPnet dump do not read.",
    effect="the toolkit looks each utterance up in wav.scp, and finds nothing or the whole recording",
    advice="cut each utterance into a file of its own, list those in wav.scp, and remove segments",
)


def check_toolkit_needs(subject: Subject) -> Iterator[Finding]:
    data, profile = subject.data, subject.measured.profile
    if data.segmented and not profile.takes_segments:
        message = f"{profile.title} does not read segments here"
        yield SEGMENTS_UNSUPPORTED.finding(message, file=data.path / "segments", table="segments")
    if profile.takes_pipes or not profile.uses("wav.scp") or not (table := data.get("wav.scp")):
        return
    piped = table.values.ends_with(b"|")
    spaced = (table.field_counts > 2) & ~piped & (not profile.takes_spaces_in_paths)
    for rows, what, hint in (
        (piped, f"with a pipe, which {profile.title} does not run here", "run each command into a file, and name that"),
        (spaced, "with a space in the path", "rename those files and folders, or link to them"),
    ):
        if count := int(np.count_nonzero(rows)):
            message = f"{counted(count, 'entry', 'entries')} {what}: {quoted(table.values[np.argmax(rows)], 120)}"
            yield table.finding(ENTRY_UNSUPPORTED, rows, message, hint=hint)


DETECTOR = DirectoryDetector((ENTRY_UNSUPPORTED, SEGMENTS_UNSUPPORTED), "tables", check_toolkit_needs)
