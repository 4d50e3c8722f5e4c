"""The frames of each utterance, as the `frames` command gives them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.config_findings import refused
from kaldi_doctor.lengths.count_findings import explain_counts
from kaldi_doctor.lengths.counts import is_exact
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.profiles.judged import Judged
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column

NO_FRAMES = Rule(
    "no-frames",
    "warning",
    "An utterance has 0 frames.",
    effect="compute_cmvn_stats.sh stops at its empty matrix, and validate_data_dir.sh at a 0 in utt2num_frames",
    advice="kaldi-doctor fix DIR --level headers",
)


@dataclass
class Frames(Judged):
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


def frames_of(measured: Measurements) -> Frames:
    data = measured.data
    # Passing over an unreadable table would give the counts of another source, or of other utterances.
    for name in ("utt2spk", "feats.scp" if "feats.scp" in data.names else "segments"):
        data.get_readable(name)
    if measured.settings.speed_perturb:
        lengths = measured.lengths
        return _result(measured, lengths.findings, lengths.utts, lengths.frames, lengths.source, lengths.exact)
    counts = measured.counts
    findings = list(explain_counts(measured, counts))
    return _result(measured, findings, data.utterances, counts.frames, counts.source, is_exact(measured, counts))


def _result(
    measured: Measurements, findings: list[Finding], utts: Column, counts: Ints, source: str, exact: bool
) -> Frames:
    if not (counts >= 0).any():
        for name in ("wav.scp", "segments", "utt2num_frames", "utt2dur"):
            measured.data.get_readable(name)
    if not len(measured.data.utterances):
        raise DoctorError(f"{measured.data.path}: has no utterances; a data directory lists them in utt2spk")
    if measured.settings.feat_config and (config := measured.framing.config):
        findings = [*refused(config, config.refusals), *findings]
    findings = ranked([*findings, *_empty(measured, utts.take(counts == 0))])
    if not (known := counts >= 0).all():
        utts, counts = utts.take(known), counts[known]
    return Frames(findings, utts, counts, len(utts), int(counts.sum(dtype=np.int64)), source, exact)


def hint_for_unusable(measured: Measurements) -> Hint:
    if measured.refused_formats.any():
        fix = doctor_command(measured, "fix", "--convert-audio", at_least="headers")
        return Hint("convert the audio that Kaldi cannot read, and drop what cannot be used", fix)
    return Hint("drop the utterances that cannot be used", doctor_command(measured, "fix", at_least="headers"))


def _empty(measured: Measurements, ids: Column) -> Iterator[Finding]:
    if ids:
        message = f"{counted(len(ids), 'utterance')} with 0 frames, such as {quoted(ids[0])}"
        yield NO_FRAMES.finding(
            message, file=measured.data.path, ids=ids, space="utterance", hint=hint_for_unusable(measured)
        )
