"""The timed transcripts that sclite compares: the reference, stm, and words with their times, ctm."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.offers import unused_path
from kaldi_doctor.checks.scoring.rules import CHANNEL, IDS_UNKNOWN, RECORDING_MISSING, RECORDING_UNSCORED, UNSORTED
from kaldi_doctor.checks.scoring.scoring_file import ScoringFile, opened
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.arrays import Flags, Floats
from kaldi_doctor.tables.column import Column, joined
from kaldi_doctor.tables.table import Table

_DELETED = "sclite counts all their words as deleted"
_NO_CONFIDENCE = Column.of(["NA", "nan", "-nan"])
_UNSCORED = Column.of(["ignore_time_segment_in_scoring", "IGNORE_TIME_SEGMENT_IN_SCORING"])


def check_stm(file: ScoringFile) -> Iterator[Finding]:
    table, hint = file.table, "write each line as: file channel speaker start end, then the words"
    starts, ends = table.numbers(3), table.numbers(4)
    yield from file.refuse(np.isnan(starts + ends), "without a start and an end as fields 4 and 5", hint=hint)
    # A gap between two segments that overlap has a negative length, and NIST's own references have such gaps.
    is_scored = (table.field_counts > 5) & (_UNSCORED.find(table.words.take(np.cumsum(table.field_counts) - 1)) < 0)
    is_scored &= ~table.field(2).equals(b"inter_segment_gap")
    yield from file.refuse(
        is_scored & (ends < starts), "ending before the start, as if the end were a duration", hint=hint
    )
    yield from _unsorted(file, starts, is_scored, "-k4,4n")
    names, kinds = _folded(table.keys), [kind._replace(names=_folded(kind.names)) for kind in file.audio_names()]
    if not (matched := file.match(names, kinds)):
        yield from file.other_ids(table.keys, file.audio_names()[0])
        return
    kind, found = matched
    as_spelt = next(each for each in file.audio_names() if each.kind == kind.kind)
    yield from file.unknown_ids(table.keys, kind, found, _DELETED)
    if kinds[0].kind == "file":
        effect = "Kaldi's scoring scripts give sclite each file of reco2file_and_channel, and it stops at these"
        yield from file.without_lines(RECORDING_MISSING, kinds[0], names, effect)
        yield from _channels_of_recordings(file, names)
    else:
        yield from file.without_lines(RECORDING_UNSCORED, kind, names, "sclite stops if it gets hypotheses for these")
    file.is_entry &= is_scored
    yield from file.past_end(as_spelt, found, starts, ends, has_durations=False)


def check_ctm(file: ScoringFile) -> Iterator[Finding]:
    table, hint = file.table, "write each line as: file channel start duration word, and perhaps a confidence"
    starts, seconds, counts = table.numbers(2), table.numbers(3), table.field_counts
    file.is_entry &= ~table.field(4).starts_with(b"<ALT")  # the bounds of alternatives have no times
    yield from file.refuse((counts < 5) | (counts > 8), "with too few or too many fields", hint=hint)
    yield from file.refuse(np.isnan(starts + seconds), "without a start and a duration", hint=hint)
    has_confidence = ~np.isnan(table.numbers(5)) | (_NO_CONFIDENCE.find(table.field(5)) >= 0)
    yield from file.refuse((counts > 5) & ~has_confidence, "with a second word in place of the confidence", hint=hint)
    kinds = file.audio_names()
    if matched := file.match(table.keys, kinds):
        yield from file.past_end(*matched, starts, starts + seconds, has_durations=True)
    else:
        yield from file.other_ids(table.keys, kinds[0])
    # Without a reference for the same files, a ctm is an alignment that nothing scores, in whatever order.
    reference, _ = opened(file.subject, "stm")
    if (
        reference
        and (is_shared := file.is_entry & (_folded(reference.table.keys).find(_folded(table.keys)) >= 0)).any()
    ):
        if (is_other := is_shared & (_sides(reference.table, 0).find(_sides(table, 0)) < 0)).any():
            first = np.argmax(is_other)
            message = f"ctm has channel {quoted(table.field(1)[first])} of {quoted(table.keys[first])}, and stm has not"
            yield file.report(CHANNEL, is_other, message)
        if not table.field(4).starts_with(b"<ALT").any():
            yield from _unsorted(file, starts, file.is_entry, "-k3,3n")


def _folded(names: Column) -> Column:
    """sclite ignores the case of files and channels."""
    copy = joined(names)
    copy.data[(copy.data >= ord("A")) & (copy.data <= ord("Z"))] += ord("a") - ord("A")
    return copy


def _sides(table: Table, index: int) -> Column:
    return _folded(joined(table.field(index), b" ", table.field(index + 1)))


def _channels_of_recordings(file: ScoringFile, names: Column) -> Iterator[Finding]:
    channels, table = file.data.get("reco2file_and_channel"), file.table
    assert channels
    rows = names.find(_folded(channels.field(1)))
    is_wrong = (rows >= 0) & (_sides(table, 0).find(_sides(channels, 1)) < 0)
    if len(wrong := np.flatnonzero(is_wrong & (file.data.alignment(channels.name).places >= 0))):
        first, row = wrong[0], rows[wrong[0]]
        message = (
            f"stm lacks the channel of {counted(len(wrong), 'recording')}: reco2file_and_channel has "
            f"{quoted(channels.rows[first])}, and stm has channel {quoted(table.field(1)[row])} of that file"
        )
        yield table.finding(CHANNEL, rows[wrong], message, ids=channels.keys.take(wrong), space="recording")
    else:
        is_of_known_file = file.is_entry & (_folded(channels.field(1)).find(names) >= 0)
        if (is_spare := is_of_known_file & (_sides(channels, 1).find(_sides(table, 0)) < 0)).any():
            message = f"reco2file_and_channel lacks the channel of {quoted(table.rows[np.argmax(is_spare)])}"
            yield file.report(IDS_UNKNOWN, is_spare, message, effect=_DELETED)


def _unsorted(file: ScoringFile, starts: Floats, counts: Flags, time_key: str) -> Iterator[Finding]:
    table = file.table
    rows = np.flatnonzero(file.is_entry & counts)
    sides = joined(table.keys.take(rows), b" ", table.field(1).take(rows))
    steps = sides.steps()
    # Scoring scripts sort the hypotheses by file in byte order, and sclite reads both files side by side.
    is_early = (steps < 0) & (_folded(sides).steps() < 0) | (steps == 0) & (np.diff(starts[rows]) < 0)
    if is_early.any():
        before, row = rows[np.argmax(is_early) :][:2]
        copy = unused_path(table.path.with_name(f"{table.name}.bak"))
        sort = f"LC_ALL=C sort -s -b -k1,1 -k2,2 {time_key}"
        script = f'cp "$0" "$1" && {{ grep -a "^;;" "$1"; grep -av "^;;" "$1" | {sort}; }} >"$0"'
        hint = Hint(f"sort it, keeping a copy as {copy.name}", ["sh", "-c", script, table.path, copy])
        message = f"{quoted(table.rows[row], 60)} comes after {quoted(table.rows[before], 60)}"
        yield table.finding(UNSORTED, rows[1:][is_early], message, ids=(), count=is_early.sum(), hint=hint)
