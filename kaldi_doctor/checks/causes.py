"""Tell which findings only follow from others, where that takes more than one detector's knowledge."""

from collections.abc import Callable
from dataclasses import replace

from kaldi_doctor.checks.content.transcripts import TEXT_HOLDS_PATHS, TRANSCRIPT_EMPTY, words_for_audio
from kaldi_doctor.checks.damage import lines
from kaldi_doctor.checks.detectors import DETECTORS
from kaldi_doctor.checks.lang.unknown_words import OOV_WORDS
from kaldi_doctor.checks.tables import entries, layout, order, speakers, values
from kaldi_doctor.checks.tables.coverage import IDS_DIFFER, IDS_MISSING, IDS_UNUSED
from kaldi_doctor.checks.tables.speakers import SPK2UTT_MISMATCH
from kaldi_doctor.checks.tables.splits import SPLIT_STALE
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.tables.arrays import flags_at
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir

_CauseOf = Callable[[Finding], Finding | None]
_DAMAGE = {rule.code for rule in lines.DETECTOR.rules}
_OF_ANY_LINE = {
    rule.code
    for rule in (order.UNSORTED, layout.CRLF, layout.NO_FINAL_NEWLINE, *values.DETECTOR.rules, *entries.DETECTOR.rules)
}
_OF_THE_IDS = {
    rule.code
    for rule in (IDS_MISSING, IDS_UNUSED, IDS_DIFFER, SPK2UTT_MISMATCH, speakers.SPEAKER_ORDER, TRANSCRIPT_EMPTY)
}


def with_causes(data: DataDir, findings: list[Finding]) -> list[Finding]:
    for search in (
        _damaged_lines,
        _lines_lacking_in_utt2spk,
        _lines_lacking_in_segments,
        _paths_in_text,
        _same_split_folder,
    ):
        cause_of = search(data, findings)
        causes = [None if finding.caused_by else cause_of(finding) for finding in findings]
        findings = [replace(each, caused_by=cause.as_cause) if cause else each for each, cause in zip(findings, causes)]
    return findings


def _damaged_lines(data: DataDir, findings: list[Finding]) -> _CauseOf:
    """A header, or a glued, wrapped or cut line, makes ids go missing and others appear, also in other tables."""
    damage = [finding for finding in findings if finding.code in _DAMAGE]
    explained = stacked(*(finding.ids for finding in damage if isinstance(finding.ids, Column)))

    def cause_of(finding: Finding) -> Finding | None:
        near = [each for each in damage if each.table == finding.table or each.table in finding.shared_with]
        if near and finding.code in _OF_ANY_LINE and (finding.count <= sum(each.count + 1 for each in near)):
            return near[0]
        causes = near or [each for each in damage if each.table in ("utt2spk", "segments")]
        if not causes or finding.code not in _OF_THE_IDS or not isinstance(finding.ids, Column):
            return None
        is_of_those_lines = finding.space != "utterance" and causes[0].table in ("utt2spk", "segments")
        return causes[0] if is_of_those_lines or (explained.find(finding.ids) >= 0).all() else None

    return cause_of


def _gaps_in(name: str, findings: list[Finding]) -> tuple[list[Finding], Column]:
    gaps = [each for each in findings if each.code in (IDS_MISSING.code, IDS_DIFFER.code) and each.table == name]
    return gaps, stacked(*(gap.ids for gap in gaps if isinstance(gap.ids, Column)))


def _lines_lacking_in_utt2spk(data: DataDir, findings: list[Finding]) -> _CauseOf:
    """They make spk2utt disagree, and leave their speakers unused in other tables."""
    gaps, explained = _gaps_in("utt2spk", findings)
    if len(explained) and (spk2utt := data.get("spk2utt")):
        utterances, rows = spk2utt.items()
        explained = stacked(explained, spk2utt.keys.take(flags_at(rows[explained.find(utterances) >= 0], len(spk2utt))))

    def cause_of(finding: Finding) -> Finding | None:
        if gaps and finding.code in (SPK2UTT_MISMATCH.code, IDS_UNUSED.code) and isinstance(finding.ids, Column):
            return gaps[0] if (explained.find(finding.ids) >= 0).all() else None
        return None

    return cause_of


def _lines_lacking_in_segments(data: DataDir, findings: list[Finding]) -> _CauseOf:
    """Each may leave a recording unused."""
    gaps, lacking = _gaps_in("segments", findings)

    def cause_of(finding: Finding) -> Finding | None:
        is_spare_audio = finding.code == IDS_UNUSED.code and finding.table == "wav.scp"
        return gaps[0] if is_spare_audio and finding.count <= len(lacking) else None

    return cause_of


def _paths_in_text(data: DataDir, findings: list[Finding]) -> _CauseOf:
    """Paths make bad words, and if the two files are swapped, the words make bad paths."""
    cause = next((finding for finding in findings if finding.code == TEXT_HOLDS_PATHS.code), None)
    tables = ("text", "wav.scp") if cause and words_for_audio(data) else ("text",)
    opening = (rule for detector in DETECTORS if detector.level != "tables" for rule in detector.rules)
    about_values = {rule.code for rule in (OOV_WORDS, *entries.DETECTOR.rules, *opening)}
    return lambda finding: cause if finding.table in tables and finding.code in about_values else None


def _same_split_folder(data: DataDir, findings: list[Finding]) -> _CauseOf:
    """A stale folder is one fault, however many of its tables differ."""
    firsts = {finding.file: finding for finding in reversed(findings) if finding.code == SPLIT_STALE.code}

    def cause_of(finding: Finding) -> Finding | None:
        first = firsts.get(finding.file) if finding.code == SPLIT_STALE.code else None
        return None if first is finding else first

    return cause_of
