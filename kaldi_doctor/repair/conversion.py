"""`fix --convert-audio`: pipes for audio of the wrong format, rate or channels."""

import numpy as np

from kaldi_doctor.checks.media.audio import target_rate, wrong_rates
from kaldi_doctor.checks.media.audio_channels import unwanted_channels
from kaldi_doctor.checks.media.audio_formats import AUDIO_FORMAT
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.lengths.cache_values import cache_values
from kaldi_doctor.lengths.framing import KALDI_RATE
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.audio.convert import ALL_CHANNELS, Converter, declares_no_length
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.profiles.kaldi import KALDI
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.tables.arrays import Flags, Ints, picked
from kaldi_doctor.tables.column import Column, joined, with_rows
from kaldi_doctor.tables.reader import parse_table
from kaldi_doctor.tables.table import Table

_UNDECIDED = -1


def convert_audio(draft: Draft) -> None:
    if (table := draft.data.get("wav.scp")) and (pipes := conversions(draft.measure(with_media=True))):
        if not draft.profile.takes_pipes:
            raise DoctorError(
                f"{table.path}: --convert-audio writes pipes, which {draft.profile.title} does not run here; "
                "convert the files themselves"
            )
        rows, entries = np.array(list(pipes)), Column.of(pipes.values())
        is_safe = _does_no_harm(draft, table, rows, entries)
        draft.rewrite_values(table, rows[is_safe], entries.take(is_safe), AUDIO_FORMAT.code)
        if draft.profile.name == KALDI.name and any(map(declares_no_length, entries.take(is_safe))):
            _store_durations(draft)


def _does_no_harm(draft: Draft, table: Table, rows: Ints, entries: Column) -> Flags:
    """A faulty pipe would cost its utterance, so audio that was whole then stays as it is."""
    measured = draft.measure()
    if not measured.audio:
        return np.ones(len(rows), bool)  # at level tables nothing is dropped for its audio
    was_whole = measured.audio.having(Fault.NONE, Fault.UNCHECKED)[rows]
    trial = parse_table(table.path, joined(table.keys, b" ", with_rows(table.values, rows, entries), b"\n"))
    # wav-copy may be missing only because the recipe's path.sh has not been run.
    return ~was_whole | measured.reader.read_audio(trial).having(Fault.NONE, Fault.UNCHECKED, Fault.NO_PROGRAM)[rows]


def _store_durations(draft: Draft) -> None:
    """Where a pipe's WAV header gives no length, get_utt2dur.sh and speed perturbation fail without these tables."""
    data = draft.data
    for name in ("reco2dur",) if data.segmented else ("reco2dur", "utt2dur"):
        if name not in data.names:
            values = cache_values(draft.measure(with_media=True), name)
            is_known = values.lengths > 0
            draft.append(name, data.recordings.take(is_known), values.take(is_known), "Kaldi cannot measure the pipes")


def conversions(measured: Measurements) -> dict[int, str]:
    """By row of wav.scp, the pipe that mends its format, rate or channels, where an installed program can."""
    table, readings = measured.data.get("wav.scp"), measured.audio
    if not table or not readings:
        return {}
    unfit = wrong_rates(measured, readings) | (unwanted_channels(measured, readings) & (readings.channels > 1))
    rows = np.flatnonzero(measured.refused_formats | (unfit & readings.having(Fault.NONE, Fault.UNCHECKED)))
    formats, places = readings.formats()
    converter = Converter(target_rate(measured) or KALDI_RATE)
    channels = _channels_to_keep(measured, table)
    rows = rows[channels[rows] != _UNDECIDED]
    stored, present = [formats[place] for place in places[rows].tolist()], readings.channels[rows].tolist()
    pipes = map(converter.pipe_for, table.values.take(rows), stored, present, channels[rows].tolist())
    return {row: pipe for row, pipe in zip(rows.tolist(), pipes) if pipe}


def _channels_to_keep(measured: Measurements, table: Table) -> Ints:
    """For each row: the channel that reco2file_and_channel names, else the first; all where something picks later."""
    data, readings = measured.data, measured.audio
    assert readings
    channels, several = np.ones(len(table), int), readings.channels > 1
    if sides := data.get("reco2file_and_channel"):
        is_b = picked(sides.field(2).equals(b"B"), data.rows(sides.name), False)
        channels[several & picked(is_b, data.alignment(table.name).places, False)] = 2
    # Ids that share a file and a channel may be meant as its two sides.
    takers = table.values.first_rows() * 2 + channels
    channels[several & (np.bincount(takers)[takers] > 1)] = _UNDECIDED
    channels[several & ~unwanted_channels(measured, readings)] = ALL_CHANNELS
    return channels
