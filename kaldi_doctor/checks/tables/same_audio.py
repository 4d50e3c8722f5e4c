"""Different ids for the same audio."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.offers import clean_copy_of
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.directory_media import DirectoryMedia
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.media.settings import Level
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, flags_at, picked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table

AUDIO_REPEATED = Rule(
    "audio-repeated",
    "warning",
    "Different ids have the same audio: the same entry or, at level full, the same samples.",
    effect="the same speech is trained more than once, perhaps under a transcript that is not its own",
    advice="correct the entries; ignore this if you repeat data on purpose",
)


def repeated_audio(
    media: DirectoryMedia, table: Table, firsts: Ints, what: str, level: Level | None = None
) -> Iterator[Finding]:
    """`firsts` gives, for each row of wav.scp, the first row with the same audio, as `level` shows."""
    data = media.data
    later = np.flatnonzero(firsts != np.arange(len(table)))
    later = later[(table.values.lengths[later] > 0) & ~table.keys.take(later).equals(table.keys.take(firsts[later]))]
    if not len(later):
        return
    originals = repeated_utterances(data, firsts, np.ones(len(data.utterances), bool))
    copies = np.flatnonzero(originals >= 0)
    later = later[flags_at(data.rows(table.name)[data.recording_of[copies]], len(table))[later]]
    if not len(later):
        return
    row, first = later[0], firsts[later[0]]
    message = (
        f"{counted(len(later), 'id')} with the same {what} as an earlier one: {quoted(table.keys[row])} and "
        f"{quoted(table.keys[first])} (line {table.line(first)}), which is {quoted(table.values[first])}"
    )
    ids = table.keys.take(flags_at(np.concatenate([later, firsts[later]]), len(table)))
    keep_first, keep_none = (
        doctor_command(media, "filter", clean_copy_of(data.path), *options, at_least=level)
        for options in (["--drop-repeats"], ["--exclude-code", AUDIO_REPEATED.code])
    )
    if have_same_transcripts(data, copies, originals[copies]):
        hint = Hint("correct the entries, or keep the first of each", keep_first)
    else:
        hint = Hint("their transcripts differ, so correct the entries or leave them all out", keep_none)
    yield table.finding(AUDIO_REPEATED, later, message, ids=ids, hint=hint)


def have_same_transcripts(data: DataDir, some: Ints, others: Ints) -> bool:
    if not (text := data.get("text")):
        return True
    own, theirs = data.rows("text")[some], data.rows("text")[others]
    both = (own >= 0) & (theirs >= 0)
    return bool(text.values.take(own[both]).equals(text.values.take(theirs[both])).all())


def repeated_utterances(data: DataDir, firsts: Ints, kept: Flags) -> Ints:
    """For each utterance, the first kept one that it repeats, or -1. `firsts` is as for `repeated_audio`."""
    rows = picked(data.rows("wav.scp"), data.recording_of, -1)
    audio = picked(firsts, rows, -1)
    among = np.flatnonzero(kept & (audio >= 0))
    if data.segmented:
        starts, ends = (data.numbers("segments", index) for index in (2, 3))
        among = among[np.lexsort((starts[among], audio[among]))]
        is_same = _mostly_overlap(starts[among], ends[among])
    else:
        among = among[np.argsort(audio[among], kind="stable")]
        is_same = np.ones(max(len(among) - 1, 0), bool)
    originals = np.full(len(data.utterances), -1)
    if len(among):
        is_head = np.append(True, ~is_same | (np.diff(audio[among]) != 0))
        originals[among] = np.minimum.reduceat(among, np.flatnonzero(is_head))[np.cumsum(is_head) - 1]
    # Speakers who overlap within one recording are not copies of each other.
    originals[picked(rows, originals, -1) == rows] = -1
    if uniq := data.get("utt2uniq"):
        # Augmented copies, such as those with shifted frames, say so in utt2uniq.
        copies = np.flatnonzero(originals >= 0)
        own, earlier = data.rows(uniq.name)[copies], data.rows(uniq.name)[originals[copies]]
        originals[copies[(own >= 0) & (earlier >= 0) & uniq.values.take(own).equals(uniq.values.take(earlier))]] = -1
    return originals


def _mostly_overlap(starts: Floats, ends: Floats) -> Flags:
    """Whether each stretch after the first is much the same as the one before. Ids that share a file out are sound."""
    shared = np.minimum(ends[1:], ends[:-1]) - starts[1:]
    return 2 * shared > np.maximum(ends[1:], ends[:-1]) - starts[:-1]
