"""`fix --convert-audio`: pipes for audio of the wrong format, rate or channels."""

import numpy as np

from kaldi_doctor.checks.media.audio import target_rate, wrong_rates
from kaldi_doctor.checks.media.audio_channels import unwanted_channels
from kaldi_doctor.checks.media.audio_formats import AUDIO_FORMAT
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.lengths.cache_values import cache_values
from kaldi_doctor.lengths.framing import KALDI_RATE
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.audio.convert import ALL_CHANNELS, Converter, is_by_ffmpeg
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.profiles.kaldi import KALDI
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.tables.arrays import Ints, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.table import Table

_UNDECIDED = -1


def convert_audio(draft: Draft) -> None:
    if (table := draft.data.get("wav.scp")) and (pipes := conversions(draft.measure(with_media=True))):
        if not draft.profile.takes_pipes:
            raise DoctorError(
                f"{table.path}: --convert-audio writes pipes, which {draft.profile.title} does not run here; "
                "convert the files themselves"
            )
        draft.rewrite_values(table, np.array(list(pipes)), Column.of(pipes.values()), AUDIO_FORMAT.code)
        if draft.profile.name == KALDI.name and any(is_by_ffmpeg(pipe) for pipe in pipes.values()):
            _store_durations(draft)


def _store_durations(draft: Draft) -> None:
    """ffmpeg's WAV header gives no length, so get_utt2dur.sh and speed perturbation fail without these tables."""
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
    rows = rows[np.array([not each.held_otherwise for each in formats])[places[rows]]]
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
