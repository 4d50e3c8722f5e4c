"""Which utterances `filter` leaves out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kaldi_doctor.checks.content import long_utterances, transcript_fit
from kaldi_doctor.checks.content.sound import first_with_same_samples
from kaldi_doctor.checks.leaks import leaks
from kaldi_doctor.checks.runner import detect
from kaldi_doctor.checks.subject import Subject, subject_of
from kaldi_doctor.checks.tables.same_audio import AUDIO_REPEATED, have_same_transcripts, repeated_utterances
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, Space
from kaldi_doctor.core.wording import counted, listed, quoted
from kaldi_doctor.lengths.count_findings import FRAMES_UNKNOWN, explain_counts
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.repair.losses import Drops, utterances_of
from kaldi_doctor.tables.arrays import flags_at
from kaldi_doctor.tables.reader import parse_table

if TYPE_CHECKING:
    from kaldi_doctor.forecasting.train_options import ChainOptions

_ON_LENGTHS = (transcript_fit.DETECTOR, long_utterances.DETECTOR)
_SLACK = 1e-6
"""Seconds: a segment from 0.2 to 0.3 lasts 0.1 s, whatever the subtraction gives."""


@dataclass(frozen=True)
class Criteria:
    """An utterance is kept if it meets them all. Bounds are inclusive; of a list, each line's first field counts."""

    min_frames: int | None = None
    max_frames: int | None = None
    min_duration: float | None = None
    max_duration: float | None = None
    utt_list: str | PathLike[str] | None = None
    exclude_utt_list: str | PathLike[str] | None = None
    spk_list: str | PathLike[str] | None = None
    exclude_spk_list: str | PathLike[str] | None = None
    exclude_codes: Sequence[str] = ()
    """Leave out what the findings of these rules name."""
    chain: "ChainOptions | Sequence[str] | str | None" = None
    """Keep the utterances that give at least one eg under these options."""
    drop_repeats: bool = False
    """Of the utterances that have the same audio, keep the first."""
    against: Sequence[str | PathLike[str]] = ()
    """Other directories, such as the test sets. `exclude_codes` can then name what the source shares with them."""

    def __post_init__(self) -> None:
        if any(bound != bound for bound in (self.min_duration, self.max_duration)):
            raise DoctorError("a duration must be a number of seconds")
        leak_codes = [rule.code for rule in leaks.RULES]
        if (asked := [code for code in self.exclude_codes if code in leak_codes]) and not self.against:
            raise DoctorError(f"--exclude-code {asked[0]} needs --against, with the directory to compare with")
        if self.against and not asked:
            raise DoctorError(f"--against needs --exclude-code with one of {', '.join(leak_codes)}")

    @property
    def needs_frames(self) -> bool:
        return any(bound is not None for bound in (self.min_frames, self.max_frames, self.chain))

    @property
    def needs_seconds(self) -> bool:
        return self.min_duration is not None or self.max_duration is not None


def drop_by_lists(drops: Drops, criteria: Criteria) -> None:
    lists: tuple[tuple[str | PathLike[str] | None, Space, bool], ...] = (
        (criteria.utt_list, "utterance", False),
        (criteria.exclude_utt_list, "utterance", True),
        (criteria.spk_list, "speaker", False),
        (criteria.exclude_spk_list, "speaker", True),
    )
    for path, space, is_exclusion in lists:
        if path is not None:
            ids = drops.data.ids(space)
            # Read as a stream, so that a list can come from <(...).
            names = parse_table(Path(path), Path(path).read_bytes()).keys
            is_listed = flags_at(ids.find(names), len(ids))
            if len(names) and not is_listed.any():
                raise DoctorError(
                    f"{path}: names no {space} of {drops.data.path}: {listed(names)} against {listed(ids)}"
                )
            reason = f"{space} {'is' if is_exclusion else 'is not'} in {path}"
            drops.drop(utterances_of(drops.data, space, is_listed == is_exclusion), reason)


def findings_to_exclude(subject: Subject, criteria: Criteria) -> list[Finding]:
    """Among them are all findings of `exclude_codes`. A rule on lengths reads the headers if no table has them."""
    measured, findings = subject.measured, []
    for path in criteria.against:
        other = Measurements(measured.profile.open(path), measured.settings, measured.profile)
        if not len(other.data.utterances):
            raise DoctorError(f"{path}: has no utterances to compare with")
        findings += [finding for _, finding in leaks.find_leaks([other, measured])]
    if not (codes := set(criteria.exclude_codes).difference(rule.code for rule in leaks.RULES)):
        return findings
    needs_lengths = not codes.isdisjoint(rule.code for detector in _ON_LENGTHS for rule in detector.rules)
    if needs_lengths and measured.settings.level == "tables" and np.isnan(measured.durations.seconds).any():
        settings = replace(measured.settings, level="headers")
        deeper = subject_of(measured.profile.open(subject.data.path), subject.options, settings, measured.profile)
        return [*findings, *detect(subject), *detect(deeper, _ON_LENGTHS)]
    return [*findings, *detect(subject)]


def drop_by_length(drops: Drops, criteria: Criteria, measured: Measurements) -> None:
    frames, seconds = np.where(measured.counts.frames >= 0, measured.counts.frames, np.nan), measured.durations.seconds
    fewest = None
    if criteria.chain is not None:
        from kaldi_doctor.forecasting.command_line import fewest_frames_for_eg

        fewest = fewest_frames_for_eg(criteria.chain)
    for values, bound, sign, reason in (
        (frames, criteria.min_frames, -1, "fewer than {} frames"),
        (frames, criteria.max_frames, 1, "more than {} frames"),
        (seconds, criteria.min_duration, -1, "shorter than {} s"),
        (seconds, criteria.max_duration, 1, "longer than {} s"),
        (frames, fewest, -1, "fewer than the {} frames of one eg"),
    ):
        if bound is None:
            continue
        if len(unknown := drops.data.utterances.take(np.isnan(values) & drops.kept)):
            causes = [
                f"{each.message}; {each.hint}"
                for each in explain_counts(measured, measured.counts)
                if each.code == FRAMES_UNKNOWN.code
            ]
            raise DoctorError(
                f"{drops.data.path}: no length is known for {counted(len(unknown), 'utterance')}, such as "
                f"{quoted(unknown[0])}: {'; '.join(causes[:1])}"
            )
        drops.drop(sign * (values - bound) > _SLACK, reason.format(bound))


def drop_repeats(drops: Drops, measured: Measurements) -> Iterator[Finding]:
    """Call it last, so that the first copy that is still there is the one that stays."""
    if not (table := drops.data.get("wav.scp")):
        raise DoctorError(f"{drops.data.path}: has no wav.scp, so --drop-repeats cannot tell which audio is the same")
    firsts = table.values.first_rows()
    if measured.audio:
        firsts = first_with_same_samples(measured.audio, firsts == np.arange(len(table)))[firsts]
    originals = repeated_utterances(drops.data, firsts, drops.kept)
    drops.drop(originals >= 0, AUDIO_REPEATED.code)
    if not have_same_transcripts(drops.data, np.flatnonzero(originals >= 0), originals[originals >= 0]):
        yield AUDIO_REPEATED.finding(
            "some copies had different transcripts, and the one that was kept may be the wrong one",
            file=table.path,
            hint=f"listen to them, or leave all copies out with --exclude-code {AUDIO_REPEATED.code}",
        )
