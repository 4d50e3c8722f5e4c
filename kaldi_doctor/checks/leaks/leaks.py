"""The rules on leaks between sets. A finding is about the later directory, and offers to clean the earlier."""

import string
from collections.abc import Iterator, Sequence

import numpy as np

from kaldi_doctor.checks.leaks.matching import Overlap, Pool, codes_of
from kaldi_doctor.checks.leaks.speech import same_speech, without_speed_prefix
from kaldi_doctor.checks.offers import clean_copy_of, filter_hint
from kaldi_doctor.core.findings import Cause, Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.media.settings import Level
from kaldi_doctor.tables.arrays import Ints, flags_at
from kaldi_doctor.tables.column import Column, padded_buffer
from kaldi_doctor.tables.datadir import DataDir

_LEAK = "if one is for training and the other for testing, the results will look better than they are"

SHARED_UTTERANCES = Rule(
    "shared-utterances",
    "warning",
    "Two directories have utterance ids in common.",
    effect=_LEAK,
    advice="kaldi-doctor filter TRAIN TRAIN_clean --exclude-utt-list TEST/utt2spk",
)
SHARED_AUDIO = Rule(
    "shared-audio",
    "warning",
    "Two directories hold the same speech under different ids, perhaps as a perturbed or augmented copy.",
    effect=_LEAK,
    advice="kaldi-doctor filter TRAIN TRAIN_clean --exclude-code shared-audio --against TEST",
)
SHARED_SENTENCES = Rule(
    "shared-sentences",
    "warning",
    "A tenth or more of one directory's long sentences are in another, word for word.",
    effect=_LEAK,
    advice="kaldi-doctor filter TRAIN TRAIN_clean --exclude-code shared-sentences --against TEST",
)
SHARED_SPEAKERS = Rule(
    "shared-speakers",
    "note",
    "Two directories have speakers in common.",
    effect="if one is for training and the other for testing, the results say too little about new speakers",
    advice="kaldi-doctor filter TRAIN TRAIN_clean --exclude-code shared-speakers --against TEST",
)
RULES = (SHARED_UTTERANCES, SHARED_AUDIO, SHARED_SENTENCES, SHARED_SPEAKERS)

_FEWEST_WORDS, _FEWEST_BYTES = 6, 30
_BYTES_OF_UNSPACED_SENTENCE = 36
"""Twelve Chinese characters."""
_LEAST_SHARE, _FEWEST_SENTENCES = 0.1, 3
_LOWER_CASE, _UNSPOKEN = bytes(range(256)).lower(), f" \t\r{string.punctuation}".encode()


def find_leaks(sets: Sequence[Measurements]) -> Iterator[tuple[int, Finding]]:
    """Each finding, after the place of its directory. What several earlier ones have is reported against one."""
    pool = Pool([len(each.data.utterances) for each in sets])
    ids = codes_of([each.data.utterances for each in sets])
    same_id, same_audio = pool.earliest(ids), same_speech(sets, pool, pool.in_several(ids))
    causes: dict[int, Cause] = {}
    for partners, report in ((same_id, _shared_ids), (same_audio, _shared_audio)):
        for overlap in pool.overlaps(partners):
            yield overlap.later, (finding := report(sets[overlap.earlier], sets[overlap.later].data, overlap))
            causes.setdefault(overlap.later, finding.as_cause)
    is_leaked = np.split((same_id >= 0) | (same_audio >= 0), pool.bounds[1:-1])
    for overlap in _common_sentences([each.data for each in sets]):
        cause = causes[overlap.later] if is_leaked[overlap.later][overlap.ours].all() else None
        yield overlap.later, _shared_sentences(sets[overlap.earlier], sets[overlap.later].data, overlap, cause)
    speakers = [without_speed_prefix(each.data.speakers) for each in sets]
    pool = Pool(list(map(len, speakers)))
    for overlap in pool.overlaps(pool.earliest(codes_of(speakers))):
        data = sets[overlap.later].data
        has_leak = flags_at(data.speaker_of[is_leaked[overlap.later]], len(data.speakers))
        cause = causes[overlap.later] if has_leak[overlap.ours].all() else None
        yield overlap.later, _shared_speakers(sets[overlap.earlier], data, overlap, cause)


def _common_sentences(directories: Sequence[DataDir]) -> Iterator[Overlap]:
    """As places among the utterances. The share is that of the smaller set, so the order does not matter."""
    sentences, utterances = zip(*map(_long_sentences, directories))
    pool, codes = Pool(list(map(len, sentences))), codes_of(sentences)
    different = [len(np.unique(own[own >= 0])) + int((own < 0).sum()) for own in np.split(codes, pool.bounds[1:-1])]
    for earlier, later, theirs, ours in pool.overlaps(pool.earliest(codes)):
        common, fewer = len(np.unique(theirs)), min(different[earlier], different[later])
        if common >= max(_LEAST_SHARE * fewer, min(_FEWEST_SENTENCES, fewer)):
            yield Overlap(earlier, later, utterances[earlier][theirs], utterances[later][ours])


def _long_sentences(data: DataDir) -> tuple[Column, Ints]:
    if not (text := data.get("text")):
        return Column.of([]), np.zeros(0, int)
    rows, sizes, words = data.rows(text.name), text.values.lengths, text.field_counts - 1
    is_long = (words >= _FEWEST_WORDS) & (sizes >= _FEWEST_BYTES)
    is_long |= sizes >= _BYTES_OF_UNSPACED_SENTENCE * np.maximum(words / 2, 1)
    utterances = np.flatnonzero((rows >= 0) & is_long[rows])
    return _bare(text.values.take(rows[utterances])), utterances


def _bare(sentences: Column) -> Column:
    """In lower case and without ASCII spaces and punctuation, since two sets are often normalised differently."""
    lines = bytes(sentences.as_lines()).translate(_LOWER_CASE, _UNSPOKEN)
    data = padded_buffer(len(lines))
    data[: len(lines)] = np.frombuffer(lines, np.uint8)
    ends = np.flatnonzero(data[: len(lines)] == ord("\n"))
    return Column(data, np.append(0, ends + 1)[:-1], ends)


def _shared_ids(other: Measurements, data: DataDir, overlap: Overlap) -> Finding:
    theirs = other.data.path
    leave_out = ("--exclude-utt-list", data.path / str(data.roster.source))
    hint = Hint(f"copy {theirs} without them", doctor_command(other, "filter", clean_copy_of(theirs), *leave_out))
    what = f"also in {theirs}, such as {quoted(data.utterances[overlap.ours[0]])}"
    return _about_utterances(data, overlap.ours, SHARED_UTTERANCES, what, hint=hint)


def _shared_audio(other: Measurements, data: DataDir, overlap: Overlap) -> Finding:
    ours, theirs = data.utterances[overlap.ours[0]], other.data.utterances[overlap.theirs[0]]
    what = f"with speech that {other.data.path} has too, such as {quoted(ours)}, which is {quoted(theirs)} there"
    return _about_utterances(data, overlap.ours, SHARED_AUDIO, what, hint=_cleaning(other, data, SHARED_AUDIO))


def _shared_sentences(other: Measurements, data: DataDir, overlap: Overlap, cause: Cause | None) -> Finding:
    text, rows = data.get("text"), data.rows("text")[overlap.ours]
    assert text
    message = (
        f"{len(rows):,} of {counted(len(data.utterances), 'utterance')} with a long sentence that {other.data.path} "
        f"has too, such as {quoted(text.values[rows[0]])}"
    )
    return text.finding(SHARED_SENTENCES, rows, message, hint=_cleaning(other, data, SHARED_SENTENCES), caused_by=cause)


def _shared_speakers(other: Measurements, data: DataDir, overlap: Overlap, cause: Cause | None) -> Finding:
    ids, table = data.speakers.take(overlap.ours), str(data.roster.source)
    share = f"{len(ids):,} of {counted(len(data.speakers), 'speaker')}"
    message = f"{share} also in {other.data.path}, such as {quoted(ids[0])}"
    hint = _cleaning(other, data, SHARED_SPEAKERS)
    return SHARED_SPEAKERS.finding(
        message, file=data.path / table, ids=ids, table=table, space="speaker", hint=hint, caused_by=cause
    )


def _about_utterances(data: DataDir, places: Ints, rule: Rule, what: str, hint: Hint) -> Finding:
    table = data.get("utt2spk")
    return rule.finding(
        f"{len(places):,} of {counted(len(data.utterances), 'utterance')} {what}",
        file=data.path / str(data.roster.source),
        line=table.line(data.rows("utt2spk")[places[0]]) if table else None,
        ids=data.utterances.take(places),
        table=data.roster.source,
        space="utterance",
        hint=hint,
    )


def _cleaning(other: Measurements, data: DataDir, rule: Rule) -> Hint:
    level: Level | None = "full" if other.settings.level == "full" and rule is SHARED_AUDIO else None
    return filter_hint(other, f"copy {other.data.path} without them", rule.code, "--against", data.path, at_least=level)
