"""utt2spk and spk2utt against each other, and the order of speakers."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector, TableDetector
from kaldi_doctor.checks.offers import fix_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.arrays import Ints, flags_at
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.table import Table

SPEAKER_ORDER = Rule(
    "speaker-order",
    "error",
    "Sorting by utterance and sorting by speaker give different orders.",
    effect="validate_data_dir.sh and fix_data_dir.sh stop, since jobs split by speaker must stay sorted",
    advice="kaldi-doctor fix DIR --prefix-speakers",
)
UNEVEN_SPACING = Rule(
    "uneven-spacing",
    "error",
    "The lines of utt2spk differ in their tabs and spaces.",
    effect="validate_data_dir.sh sorts on those too, and wrongly reports that speakers are out of order",
    advice="kaldi-doctor fix DIR",
)
SPK2UTT_MISMATCH = Rule(
    "spk2utt-mismatch",
    "error",
    "spk2utt does not list the same pairs as utt2spk, in the same order.",
    effect="validate_data_dir.sh stops; per-speaker statistics would be made from the wrong utterances",
    advice="kaldi-doctor fix DIR",
)
SINGLE_SPEAKER = Rule(
    "single-speaker",
    "warning",
    "All utterances have the same speaker.",
    effect="the directory cannot be split by speaker, so most steps fail with --nj above 1",
    advice="give the real speakers, or if they are unknown make each utterance its own speaker",
)


def speakers_in_order(data: DataDir) -> bool:
    return bool((np.diff(data.speaker_of) >= 0).all())


def speakers_are_reliable(data: DataDir) -> bool:
    """Whether the table that gives the speakers has one for every utterance."""
    table = data.get("utt2spk")
    if table and data.roster.source != "utt2spk" and (data.rows("utt2spk") < 0).any():
        return False
    return bool((table.field_counts == 2).all()) if table else data.roster.source == "spk2utt"


def check_speakers(subject: Subject) -> Iterator[Finding]:
    data = subject.data
    if not speakers_are_reliable(data):
        return
    utt2spk, source = data.get("utt2spk"), str(data.roster.source)
    if len(data.speakers) == 1:
        message = f"{quoted(data.speakers[0])} is the only speaker, with {counted(len(data.utterances), 'utterance')}"
        yield SINGLE_SPEAKER.finding(
            message, file=data.path / source, line=1, ids=data.speakers, table=source, space="speaker"
        )
    if not speakers_in_order(data):
        yield _speaker_order(subject, utt2spk)
    elif utt2spk and len(rows := unevenly_spaced_rows(data, utt2spk)):
        message = f"{quoted(utt2spk.lines[rows[0]])} is spaced differently from {quoted(utt2spk.lines[rows[0] - 1])}"
        yield utt2spk.finding(UNEVEN_SPACING, rows, message, hint=fix_hint(subject.measured, "write single spaces"))


def _speaker_order(subject: Subject, utt2spk: Table | None) -> Finding:
    data = subject.data
    falls = np.flatnonzero(np.diff(data.speaker_of) < 0)
    utts = data.utterances[falls[0] : falls[0] + 2]
    speakers = data.speakers.take(data.speaker_of[falls[0] : falls[0] + 2])
    if all(utt.startswith(speaker) for utt, speaker in zip(utts, speakers)):
        cause = "one speaker id is a prefix of another, so pad them to one length or join them to the rest with '-'"
    else:
        cause = "each utterance id should have its speaker id as a prefix"
    message = (
        f"{quoted(utts[0])} sorts before {quoted(utts[1])}, but its speaker {quoted(speakers[0])} sorts after "
        f"{quoted(speakers[1])}; {cause}"
    )
    involved = flags_at(data.speaker_of[np.append(falls, falls + 1)], len(data.speakers))
    return SPEAKER_ORDER.finding(
        message,
        file=data.path / str(data.roster.source),
        line=utt2spk.line(data.rows("utt2spk")[falls[0] + 1]) if utt2spk else None,
        ids=data.speakers.take(involved),
        table=data.roster.source,
        space="speaker",
        hint=fix_hint(subject.measured, "rename the utterances, keeping a table of the old ids", "--prefix-speakers"),
    )


def unevenly_spaced_rows(data: DataDir, utt2spk: Table) -> Ints:
    """`sort -k2` compares everything after the key, blanks included."""
    layout = utt2spk.layout
    if len(layout.returns) or len(layout.marks) or not data.alignment("utt2spk").exact:
        return np.zeros(0, int)
    separators = utt2spk.data[layout.key_ends]
    if utt2spk.is_tidy and (layout.value_starts == layout.key_ends + 1).all() and (separators == separators[0]).all():
        return np.zeros(0, int)
    tails = Column(utt2spk.data, layout.key_ends, utt2spk.lines.ends).steps()
    return np.flatnonzero((tails < 0) | ((tails == 0) & (utt2spk.lines.steps() < 0))) + 1


def check_spk2utt(subject: Subject, spk2utt: Table) -> Iterator[Finding]:
    data = subject.data
    if data.get("utt2spk") and speakers_are_reliable(data) and (mismatch := spk2utt_mismatch(data, spk2utt)):
        message, row, ids = mismatch
        yield SPK2UTT_MISMATCH.finding(
            message,
            file=spk2utt.path,
            line=spk2utt.line(row) if row >= 0 else None,
            ids=ids,
            table=spk2utt.name,
            space="utterance",
            hint=fix_hint(subject.measured, "make spk2utt again from utt2spk"),
        )


def spk2utt_mismatch(data: DataDir, spk2utt: Table) -> tuple[str, int, Column] | None:
    """How the pairs differ, the first row at fault or -1, and the utterances concerned.

    The order of spk2utt's lines, and repeats of whole lines, have their own rules.
    """
    listed, rows = spk2utt.items()
    alignment = data.alignment("spk2utt")
    in_order = len(listed) == len(data.utterances) and bool(listed.equals(data.utterances).all())
    if in_order and alignment.exact and (rows == data.speaker_of).all():
        return None
    places = np.arange(len(listed)) if in_order else data.utterances.find(listed)
    strange = places < 0
    moved = ~strange & (alignment.places[rows] != data.speaker_of[places])
    unlisted = np.flatnonzero(~flags_at(places, len(data.utterances)))
    jumbled = np.append(False, (rows[1:] == rows[:-1]) & (places[1:] <= places[:-1]))
    if (wrong := np.flatnonzero(strange | moved)).size:
        first = wrong[0]
        other = "lacks it" if strange[first] else f"gives it to {quoted(data.speakers[data.speaker_of[places[first]]])}"
        ids = stacked(listed.take(wrong), data.utterances.take(unlisted))
        example = f"{quoted(listed[first])} is under {quoted(spk2utt.keys[rows[first]])}, but utt2spk {other}"
        message = f"spk2utt and utt2spk disagree on {counted(len(ids), 'utterance')}: {example}"
        return message, rows[first], ids
    if len(unlisted):
        ids, row = data.utterances.take(unlisted), alignment.rows[data.speaker_of[unlisted[0]]]
        message = f"spk2utt lacks {counted(len(ids), 'utterance')} of utt2spk, such as {quoted(ids[0])}"
        return message, row, ids
    if jumbled.any() and data.alignment("utt2spk").exact:
        ids = listed.take(jumbled)
        message = f"{counted(len(ids), 'utterance')} repeated or out of order within a line, such as {quoted(ids[0])}"
        return message, rows[np.argmax(jumbled)], ids
    return None


DETECTOR = DirectoryDetector((SPEAKER_ORDER, UNEVEN_SPACING, SINGLE_SPEAKER), "tables", check_speakers)
SPK2UTT_DETECTOR = TableDetector((SPK2UTT_MISMATCH,), "tables", check_spk2utt, ("spk2utt",))
