"""The `stats` command: a row for each utterance, speaker, character or word of a directory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Literal, get_args

from kaldi_doctor.checks.subject import subject_of
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.wording import counted, did_you_mean, quoted
from kaldi_doctor.lengths.count_findings import FRAMES_UNKNOWN
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.judged import Judged
from kaldi_doctor.profiles.toolkits import profile_for
from kaldi_doctor.report.rules import ROWS_LEFT_OUT
from kaldi_doctor.report.stats_columns import Makers, Values, per_character, per_speaker, per_utterance, per_word

RowKind = Literal["utterance", "speaker", "character", "word"]
ROW_KINDS: tuple[RowKind, ...] = get_args(RowKind)

_NEED_LENGTHS = {"seconds", "frames", "characters_per_second", "measured"}


@dataclass
class Stats(Judged):
    per: RowKind
    num_rows: int
    columns: dict[str, Values]
    """In order. `pandas.DataFrame` takes this as it is."""

    @property
    def verdict(self) -> str:
        return counted(self.num_rows, self.per)


def stats(
    directory: str | PathLike[str],
    options: CheckOptions | None = None,
    settings: ReadSettings | None = None,
    *,
    per: RowKind = "utterance",
    columns: Sequence[str] = (),
) -> Stats:
    """Of the `options`, `toolkit` and `lang` matter. `columns` chooses some, in its order; by default all are given."""
    options = options or CheckOptions()
    if settings and settings.speed_perturb:
        raise DoctorError("stats describes a directory as it is, so it takes no speed perturbation")
    profile = profile_for(directory, options.toolkit)
    measured = subject_of(profile.open(directory), options, settings, profile).measured
    makers = _makers(measured, per, options)
    for name in columns:
        if name not in makers:
            suggestion = did_you_mean(name, makers) or f"the columns are {', '.join(makers)}"
            raise DoctorError(f"a row for each {per} has no column {quoted(name)}; {suggestion}")
    values = {name: makers[name]() for name in columns or makers}
    findings = [*_left_out(measured)] if per in ("utterance", "speaker") else []
    if _NEED_LENGTHS.intersection(values):
        findings += map(_as_gap, measured.lengths.findings)
    return Stats(ranked(findings), per, len(next(iter(values.values()))), values).judged_for(profile)


def _makers(measured: Measurements, per: RowKind, options: CheckOptions) -> Makers:
    data = measured.data
    if per not in ROW_KINDS:
        raise DoctorError(f"per is {quoted(str(per))}, not one of {', '.join(ROW_KINDS)}")
    if per == "character":
        return per_character(data)
    if per == "word":
        return per_word(data, options.lang)
    # Passing over an unreadable table would give the figures of another source, or of other utterances.
    for name in ("utt2spk", "feats.scp", "segments", "wav.scp"):
        data.get_readable(name)
    if not len(data.utterances):
        raise DoctorError(f"{data.path}: has no utterances; a data directory lists them in utt2spk")
    return per_speaker(measured) if per == "speaker" else per_utterance(measured)


def _as_gap(finding: Finding) -> Finding:
    """An unknown length leaves a cell empty, which is no failure of the table."""
    if finding.code != FRAMES_UNKNOWN.code:
        return finding
    return replace(finding, severity="warning", effect="its frames are an empty cell, and are in no total")


def _left_out(measured: Measurements) -> Iterator[Finding]:
    data = measured.data
    if ids := data.orphans():
        yield ROWS_LEFT_OUT.finding(
            f"lacks {counted(len(ids), 'utterance')} of the other tables, such as {quoted(ids[0])}",
            file=data.path / str(data.roster.source),
            ids=ids,
            space="utterance",
            hint=Hint("find the cause", doctor_command(measured, "check")),
        )
