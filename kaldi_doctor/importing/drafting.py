"""Put the new directory together from a manifest and the headers of its audio."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.importing.audio_paths import AudioPaths, locate
from kaldi_doctor.importing.column_edits import is_shared
from kaldi_doctor.importing.directory import NewDirectory
from kaldi_doctor.importing.ids import names_from_paths, told_apart
from kaldi_doctor.importing.import_options import ImportOptions
from kaldi_doctor.importing.left_out import Omissions
from kaldi_doctor.importing.manifest import Manifest
from kaldi_doctor.importing.rows import leave_out_shared_files, leave_out_unusable, utterances_of
from kaldi_doctor.importing.rules import AUDIO_NOT_FOUND
from kaldi_doctor.importing.times import require_both_ends, spans_of
from kaldi_doctor.importing.trial import Trial
from kaldi_doctor.importing.wav_entries import entries_for
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.media.readings import AudioReadings
from kaldi_doctor.tables.arrays import picked
from kaldi_doctor.tables.column import Column

_FIRST_CHANNEL = ("", "0", "A", "a")


def draft_directory(
    manifest: Manifest, options: ImportOptions, trial: Trial, omissions: Omissions
) -> NewDirectory | None:
    """None if no row is usable. The manifest gives up its cells, to make room for the tables."""
    leave_out_unusable(manifest, omissions, trial.needs_text)
    if not omissions.kept.any():
        return None
    paths = locate(manifest, omissions.rows, options.audio_dir)
    _require_audio_elsewhere(paths, trial.directory)
    readings, rates, lengths = None, np.zeros(len(manifest), int), np.full(len(manifest), np.nan)
    if trial.settings.level != "tables":
        readings = MediaReader(replace(trial.settings, level="headers"), trial.directory.parent).read_files(paths.files)
        rates, lengths = picked(readings.rate, paths.of_row, 0), picked(readings.seconds, paths.of_row, np.nan)
    elif not paths.seen:
        message = f"there is no {quoted(paths.files[0], 200)}"
        omissions.findings.append(AUDIO_NOT_FOUND.finding(message, file=manifest.path))
    _require_first_channel(manifest, omissions, readings, paths)
    require_both_ends(manifest, shares_files=len(paths.files) < len(omissions.rows))
    spans = spans_of(manifest, options.time_unit, rates, lengths, omissions)
    if not spans:
        leave_out_shared_files(manifest, omissions, paths)
        if "duration" in manifest.names:
            manifest.give_up("duration")
    if not omissions.kept.any():
        return None
    utterances, recording_ids = utterances_of(manifest, omissions, paths, spans), None
    manifest.cells.clear()
    if spans:
        names = names_from_paths(paths.stems)
        clashing = np.flatnonzero(is_shared(names))
        recording_ids = told_apart(names, clashing, paths.written.take(clashing))
    needs = trial.audio_needs(options.sample_rate)
    return NewDirectory(utterances, entries_for(paths.files, readings, needs), recording_ids)


def _require_audio_elsewhere(paths: AudioPaths, directory: Path) -> None:
    """--overwrite would move the files away from their paths."""
    if (is_inside := paths.files.starts_with(os.fsencode(os.path.join(directory.absolute(), "")))).any():
        file = quoted(paths.files[np.argmax(is_inside)], 200)
        raise DoctorError(f"{directory}: is the place of the audio, such as {file}; name a new directory")


def _require_first_channel(
    manifest: Manifest, omissions: Omissions, readings: AudioReadings | None, paths: AudioPaths
) -> None:
    """Manifests count channels from 0, from 1 or from A, so most cells do not tell which one is meant."""
    if "channel" in manifest.cells:
        may_have_several = picked(readings.channels, paths.of_row, 0) > 1 if readings else True
        rows = np.flatnonzero(omissions.kept & may_have_several)
        cells = manifest.cells["channel"].take(rows)
        if len(others := np.flatnonzero(Column.of(_FIRST_CHANNEL).find(cells) < 0)):
            raise DoctorError(
                f"{manifest.place(rows[others[0]])}: asks for channel {quoted(cells[others[0]])}, and import takes "
                "only the first; write each channel to a file of its own, or pass --channel-column none"
            )
