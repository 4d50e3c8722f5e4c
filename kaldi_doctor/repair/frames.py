"""The `frames` command. It stands here because `--write` changes the directory, as a repair that can be undone."""

import os

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.lengths.cache_values import cache_values
from kaldi_doctor.lengths.frames import Frames, frames_of, hint_for_unusable
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.toolkits import profile_for
from kaldi_doctor.tables.backups import require_whole
from kaldi_doctor.tables.writing import table_bytes

NOT_WRITTEN = Rule(
    "frames-not-written",
    "error",
    "`frames --write` wrote nothing, because some utterances have no frames, or their features cannot be read.",
    effect="with a line missing or 0, the directory would not validate, and fix_data_dir.sh would delete the utterance",
    advice="kaldi-doctor fix DIR --level headers",
)


def frames(
    directory: str | os.PathLike[str],
    settings: ReadSettings | None = None,
    *,
    write: bool = False,
    toolkit: str | None = None,
) -> Frames:
    """Count frames as Kaldi does. With `write`, store utt2num_frames, utt2dur and frame_shift in the directory."""
    profile = profile_for(directory, toolkit)
    return _frames(Measurements(profile.open(directory), settings, profile), write).judged_for(profile)


def _frames(measured: Measurements, write: bool) -> Frames:
    path = measured.data.path
    require_whole(path)
    if not write:
        return frames_of(measured)
    if measured.settings.speed_perturb:
        raise DoctorError("--write cannot go with --speed-perturb, whose counts are those of another directory")
    from kaldi_doctor.repair.locking import locked
    from kaldi_doctor.repair.transaction import discard_unfinished, replace_files, snapshot

    with locked(path) as is_locked:
        discard_unfinished(path, is_locked)
        as_read, result = snapshot(path), frames_of(measured)
        if refusal := _refusal(measured, result):
            result.findings, result.refused = ranked([*result.findings, refusal]), True
            return result
        utterances = measured.data.utterances
        contents = {
            name: table_bytes(utterances, cache_values(measured, name)) for name in ("utt2num_frames", "utt2dur")
        }
        contents["frame_shift"] = memoryview(f"{measured.durations.frame_shift:g}\n".encode())
        replace_files(path, contents, "measured by frames --write", as_read)
        result.written = list(contents)
        return result


def _refusal(measured: Measurements, result: Frames) -> Finding | None:
    data = measured.data
    if lacking := int(np.count_nonzero(measured.counts.frames <= 0)):
        message = f"nothing was written, since {counted(lacking, 'utterance')} would have no frames"
        return NOT_WRITTEN.finding(message, file=data.path, hint=hint_for_unusable(measured))
    if data.get("feats.scp") and not result.exact:
        return NOT_WRITTEN.finding(
            "nothing was written, since not all the features could be read",
            file=data.path / "feats.scp",
            effect="utt2num_frames has to match the features, which estimates may not",
            hint="pass --level full if the features come through pipes; else mend or remove feats.scp",
        )
    return None
