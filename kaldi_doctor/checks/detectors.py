"""All the rules that need only the text tables, in the order that puts causes before their effects."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

from kaldi_doctor.checks.content.characters import NOT_UTF8, check_characters
from kaldi_doctor.checks.content.transcripts import check_transcripts, misplaced_paths, words_for_audio
from kaldi_doctor.checks.lang.vocabulary import Vocabulary, check_vocabulary, fewest_frames
from kaldi_doctor.checks.tables.coverage import check_coverage, without_knock_ons
from kaldi_doctor.checks.tables.layout import check_layout
from kaldi_doctor.checks.tables.order import check_order
from kaldi_doctor.checks.tables.presence import NO_TABLES, check_presence, check_readable
from kaldi_doctor.checks.tables.segment_times import check_segment_times
from kaldi_doctor.checks.tables.speakers import check_speakers
from kaldi_doctor.checks.tables.splits import SPLIT_STALE, check_splits
from kaldi_doctor.checks.tables.values import check_frame_shift, check_values
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN
from kaldi_doctor.tables.table import Table


class TableFindings(NamedTuple):
    findings: list[Finding]
    fewest_frames: Ints | None = None
    """For each utterance, the frames that its transcript needs; None without usable transcripts."""
    audio_is_words: bool = False
    """wav.scp and text are swapped, so there is no audio to look for."""


def check_tables(data: DataDir, options: CheckOptions) -> TableFindings:
    findings = list(check_presence(data, options))
    if findings and findings[0].code == NO_TABLES.code:
        return TableFindings(findings)
    # text is the largest table: it goes first, so that it can be let go before the others are read.
    text = _check_text(data, options)
    for name in data.names:
        findings += text.findings if name == "text" else _check_table(data, name)
        if name == "spk2utt":
            findings += check_speakers(data, options)
            data.release(name)
    if "spk2utt" not in data.names:
        findings += check_speakers(data, options)
    findings += [*check_frame_shift(data), *check_coverage(data)]
    return text._replace(findings=_one_for_each_split(without_knock_ons(data, findings)))


def _check_table(data: DataDir, name: str) -> Iterator[Finding]:
    yield from check_readable(data, name)
    if not (table := data.get(name)) or not data.spec(name):
        return
    if name not in KNOWN:
        effect = "Kaldi does not check this table, but whatever reads it may stop or misread it"
        for finding in (*check_layout(data, table), *check_order(data, table, may_repeat_keys=True)):
            yield dataclasses.replace(finding, severity="warning", effect=effect)
        return
    yield from check_layout(data, table)
    yield from check_values(data, table)
    yield from check_order(data, table)
    if name == "segments":
        yield from check_segment_times(data, table)
    yield from check_splits(data, table)


def _check_text(data: DataDir, options: CheckOptions) -> TableFindings:
    if not (as_saved := data.get("text")):
        return TableFindings(list(check_readable(data, "text")) if "text" in data.names else [])
    findings = [*check_layout(data, as_saved), *check_characters(data, as_saved, options)]
    text = data.get("text") or as_saved
    findings += [*check_order(data, text), *check_splits(data, text)]
    if paths := misplaced_paths(data, text):
        return TableFindings([*findings, paths], audio_is_words=bool(words_for_audio(data)))
    findings += check_transcripts(data, text)
    needed = _check_words(data, text, options, findings)
    if data.alignment("text").exact:
        data.release("text")
    return TableFindings(findings, needed)


def _check_words(data: DataDir, text: Table, options: CheckOptions, findings: list[Finding]) -> Ints:
    vocabulary = Vocabulary(options.lang, text) if options.lang else None
    is_misencoded = any(finding.code == NOT_UTF8.code and finding.severity == "error" for finding in findings)
    if vocabulary and not is_misencoded:
        findings += check_vocabulary(vocabulary)
    return fewest_frames(data, text, vocabulary)


def _one_for_each_split(findings: list[Finding]) -> list[Finding]:
    """A stale folder is one cause, however many of its tables differ."""
    firsts = {finding.file: finding for finding in reversed(findings) if finding.code == SPLIT_STALE.code}
    return [finding for finding in findings if finding.code != SPLIT_STALE.code or firsts[finding.file] is finding]
