"""The `frames` command: count the frames of each utterance, and store them if asked."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.cache_values import cache_values
from kaldi_doctor.lengths.count_findings import explain_counts
from kaldi_doctor.lengths.counts import is_exact
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.backups import require_whole
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.writing import replace_file, table_bytes

NO_FRAMES = Rule(
    "no-frames",
    "warning",
    "An utterance has 0 frames.",
    effect="compute_cmvn_stats.sh stops at its empty matrix, and validate_data_dir.sh at a 0 in utt2num_frames",
    advice="kaldi-doctor fix DIR --level headers",
)
NOT_WRITTEN = Rule(
    "frames-not-written",
    "error",
    "`frames --write` wrote nothing, because some utterances have no frames, or their features cannot be read.",
    effect="with a line missing or 0, the directory would not validate, and fix_data_dir.sh would delete the utterance",
    advice="kaldi-doctor fix DIR --level headers",
)


@dataclass
class Frames(Result):
    """`utts` and `frames` hold the utterances whose count is known, in byte order."""

    utts: Column
    frames: Ints
    num_utts: int
    num_frames: int
    source: str
    exact: bool
    written: list[str] = field(default_factory=list)
    refused: bool = field(default=False, repr=False)

    @property
    def failed(self) -> bool:
        return self.refused

    @property
    def verdict(self) -> str:
        counts = f"{counted(self.num_frames, 'frame')} in {counted(self.num_utts, 'utterance')}"
        stored = f"; wrote {', '.join(self.written)}" if self.written else ""
        return f"{counts}, {'counted' if self.exact else 'estimated'} from {self.source}{stored}"


def frames(directory: str | os.PathLike[str], settings: ReadSettings | None = None, *, write: bool = False) -> Frames:
    """Count frames as Kaldi does. With `write`, store utt2num_frames, utt2dur and frame_shift in the directory."""
    measured = Measurements(_opened(directory), settings)
    if measured.settings.speed_perturb:
        if write:
            raise DoctorError("--write cannot go with --speed-perturb, whose counts are those of another directory")
        lengths = measured.lengths
        return _result(measured, lengths.findings, lengths.utts, lengths.frames, lengths.source, lengths.exact)
    counts = measured.counts
    findings = list(explain_counts(measured, counts))
    result = _result(
        measured, findings, measured.data.utterances, counts.frames, counts.source, is_exact(measured, counts)
    )
    if write and (refusal := _refusal(measured)):
        result.findings, result.refused = ranked([*result.findings, refusal]), True
    elif write:
        result.written = _write(measured)
    return result


def _refusal(measured: Measurements) -> Finding | None:
    data, counts = measured.data, measured.counts
    if lacking := int(np.count_nonzero(counts.frames <= 0)):
        message = f"nothing was written, since {counted(lacking, 'utterance')} would have no frames"
        return NOT_WRITTEN.finding(message, file=data.path, hint=_drop(measured))
    if data.get("feats.scp") and not is_exact(measured, counts):
        return NOT_WRITTEN.finding(
            "nothing was written, since not all the features could be read",
            file=data.path / "feats.scp",
            effect="utt2num_frames has to match the features, which estimates may not",
            hint="pass --level full if the features come through pipes; else mend or remove feats.scp",
        )
    return None


def _opened(directory: str | os.PathLike[str]) -> DataDir:
    data = DataDir(directory)
    require_whole(data.path)
    # Passing over an unreadable table would give the counts of another source, or of other utterances.
    for name in ("utt2spk", "feats.scp" if "feats.scp" in data.names else "segments"):
        data.get_readable(name)
    return data


def _result(
    measured: Measurements, findings: list[Finding], utts: Column, counts: Ints, source: str, exact: bool
) -> Frames:
    if not (counts >= 0).any():
        for name in ("wav.scp", "segments", "utt2num_frames", "utt2dur"):
            measured.data.get_readable(name)
    if not len(measured.data.utterances):
        raise DoctorError(f"{measured.data.path}: has no utterances; a data directory lists them in utt2spk")
    findings = ranked([*findings, *_empty(measured, utts.take(counts == 0))])
    if not (known := counts >= 0).all():
        utts, counts = utts.take(known), counts[known]
    return Frames(findings, utts, counts, len(utts), int(counts.sum(dtype=np.int64)), source, exact)


def _drop(measured: Measurements) -> Hint:
    return Hint("drop the utterances that cannot be used", doctor_command(measured, "fix", at_least="headers"))


def _empty(measured: Measurements, ids: Column) -> Iterator[Finding]:
    if ids:
        message = f"{counted(len(ids), 'utterance')} with 0 frames, such as {quoted(ids[0])}"
        yield NO_FRAMES.finding(message, file=measured.data.path, ids=ids, space="utterance", hint=_drop(measured))


def _write(measured: Measurements) -> list[str]:
    data = measured.data
    contents = {
        name: table_bytes(data.utterances, cache_values(measured, name)) for name in ("utt2num_frames", "utt2dur")
    }
    contents["frame_shift"] = memoryview(f"{measured.durations.frame_shift:g}\n".encode())
    for name, content in contents.items():
        replace_file(data.path / name, content)
    return list(contents)
