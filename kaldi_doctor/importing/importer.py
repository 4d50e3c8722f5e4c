"""The `import` command: read a manifest, make the tables, check them, and write the directory."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.wording import counted, listed, quoted
from kaldi_doctor.importing.audio_paths import AudioPaths, locate
from kaldi_doctor.importing.column_edits import is_shared
from kaldi_doctor.importing.columns import could_be_text
from kaldi_doctor.importing.delimited import read_delimited
from kaldi_doctor.importing.directory import NewUtterances, tables_of
from kaldi_doctor.importing.ids import names_from_paths, told_apart
from kaldi_doctor.importing.import_options import ImportOptions
from kaldi_doctor.importing.json_lines import read_json_lines
from kaldi_doctor.importing.left_out import LeftOut, Omissions
from kaldi_doctor.importing.manifest import Manifest
from kaldi_doctor.importing.rows import leave_out_unusable, utterances_of
from kaldi_doctor.importing.rules import AUDIO_NOT_FOUND, IMPORT_REFUSED, ROW_REPEATED, SPEAKER_UNKNOWN, TITLE_SKIPPED
from kaldi_doctor.importing.text_file import line_blocks
from kaldi_doctor.importing.times import spans_of
from kaldi_doctor.importing.trial import Trial
from kaldi_doctor.importing.wav_entries import WavEntries, entries_for
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.media.readings import AudioReadings
from kaldi_doctor.media.settings import Level, ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.repair.publishing import publish, require_free
from kaldi_doctor.tables.arrays import Content, Ints, picked
from kaldi_doctor.tables.backups import BACKUP
from kaldi_doctor.tables.column import Column

LEFT_OUT_FILE = f"{BACKUP}/import/left_out.tsv"


@dataclass
class Import(Result):
    """`findings` are those of the manifest, then what `check` says of the new directory."""

    outcome: Literal["written", "refused"]
    manifest: Path
    directory: Path
    level: Level
    toolkit: str
    format: str
    columns: dict[str, str]
    """The name of the column that gave the audio, the text, the speaker and so on."""
    unused_columns: list[str]
    rows: int
    left_out: list[LeftOut]
    utterances: int = 0
    speakers: int = 0
    recordings: int = 0
    converted: int = 0
    """The recordings that a pipe converts."""
    sample_rate: int | None = None
    """What those pipes give."""
    tables: list[str] = field(default_factory=list)
    record: Path | None = None
    """The list of the rows that were left out, if there are any."""

    @property
    def failed(self) -> bool:
        return self.outcome == "refused"

    @property
    def verdict(self) -> str:
        if self.failed:
            return f"nothing written; {self.tally}"
        return f"wrote {self.directory} from {self.utterances:,} of {counted(self.rows, 'row')}; {self.tally}"


def import_manifest(
    manifest: str | os.PathLike[str],
    directory: str | os.PathLike[str],
    reading: ImportOptions | None = None,
    options: CheckOptions | None = None,
    settings: ReadSettings | None = None,
    *,
    overwrite: bool = False,
) -> Import:
    """Make a data directory from a CSV, TSV or JSON Lines file."""
    reading, settings, directory = reading or ImportOptions(), settings or ReadSettings(), Path(directory)
    require_free(Path(manifest), directory, overwrite)
    source = _read(Path(manifest), reading)
    trial = Trial(directory, options or CheckOptions(), settings)
    _settle_text(source, reading, trial)
    omissions = Omissions(source)
    result = Import(
        [],
        "refused",
        source.path,
        directory,
        settings.level,
        trial.profile.name,
        source.format,
        {str(role): name for role, name in source.names.items()},
        source.unused,
        len(source),
        omissions.left_out,
    )
    leave_out_unusable(source, omissions, needs_text=trial.needs_text)
    tables, findings = _checked_tables(source, reading, trial, omissions, result) if omissions.kept.any() else ({}, [])
    if refusal := _refusal(source, omissions, reading.max_loss, findings):
        result.findings = ranked([refusal, *omissions.findings, *Result(findings).having("error")])
        return replace(result, utterances=0, speakers=0, recordings=0, converted=0, sample_rate=None)
    files: dict[str, Content] = {name: lines.packed_bytes() for name, lines in tables.items()}
    if omissions.left_out:
        files[LEFT_OUT_FILE], result.record = omissions.as_tsv(), directory / LEFT_OUT_FILE
    publish(source.path, directory, files, [])
    findings = ranked([*omissions.findings, *_notes(source, omissions), *findings])
    return replace(result, findings=findings, outcome="written", tables=sorted(tables))


def _read(path: Path, options: ImportOptions) -> Manifest:
    head = next(line_blocks(path, options.encoding), [])
    if not (first := next(filter(None, map(str.strip, head)), "")):
        raise DoctorError(f"{path}: has no rows")
    if "\0" in first:
        raise DoctorError(f"{path}:1: is not {options.encoding} text; save it as CSV in UTF-8, or pass --encoding")
    is_json = first[0] in "{[" and not options.delimiter
    return read_json_lines(path, options) if is_json else read_delimited(path, head, options)


def _settle_text(source: Manifest, reading: ImportOptions, trial: Trial) -> None:
    """Without transcripts there is no `text`, unless a column that is not understood may hold them."""
    if "text" in source.cells and not source.cells["text"].lengths.any():
        del source.cells["text"]
        source.unused.append(source.names.pop("text"))
    elif "text" in source.cells:
        return
    elif trial.needs_text and reading.text_column is None and (others := could_be_text(source.unused)):
        raise DoctorError(
            f"{source.path}: no column is known to hold the transcripts; name one of {listed(others, 20)} with "
            "--text-column, or pass --no-text"
        )
    trial.excuse_text()


def _checked_tables(
    source: Manifest, reading: ImportOptions, trial: Trial, omissions: Omissions, result: Import
) -> tuple[dict[str, Column], list[Finding]]:
    """Tables without the rows for which `check` gives an error, and what it says of them. Counts go into `result`."""
    paths = locate(source, omissions.kept, reading.audio_dir)
    _require_audio_elsewhere(paths, trial.directory)
    first_rows, file_of_row = _distinct_files(paths.files, omissions)
    files, path_names = paths.files.take(first_rows), names_from_paths(paths.stems)
    readings = None
    if trial.settings.level != "tables":
        readings = MediaReader(replace(trial.settings, level="headers", cmd=None)).read_files(files)
    elif not paths.seen:
        omissions.findings.append(AUDIO_NOT_FOUND.finding(f"there is no {quoted(files[0], 200)}", file=source.path))
    _require_one_channel(source, omissions, readings, file_of_row)
    rates = picked(readings.rate, file_of_row, 0) if readings else np.zeros(len(source), int)
    lengths = picked(readings.seconds, file_of_row, np.nan) if readings else np.full(len(source), np.nan)
    spans = spans_of(source, reading.time_unit, rates, lengths, omissions)
    entries = entries_for(files, readings, trial.audio_needs(reading.sample_rate))
    recordings = None
    if spans:
        names = path_names.take(first_rows)
        recordings = told_apart(names, is_shared(names), source.cells["audio"].take(first_rows))
    if not omissions.kept.any():
        return {}, []
    utterances = utterances_of(source, omissions, file_of_row, path_names, spans)
    del paths, files, path_names, spans, rates, lengths, readings
    while len(utterances.rows):
        tables = tables_of(utterances, entries.values, recordings)
        findings = trial.leave_out_faulty(tables, utterances, omissions)
        if (kept := omissions.kept[utterances.rows]).all():
            _count(result, utterances, entries, recordings is not None)
            return tables | (trial.duration_tables() if result.converted else {}), findings
        utterances = utterances.take(kept)
        del tables
    return {}, []


def _distinct_files(files: Column, omissions: Omissions) -> tuple[Ints, Ints]:
    """The first kept row of each file, and for each row the place of its file among those, or -1."""
    rows = omissions.rows
    firsts = files.take(rows).first_rows()
    is_first = firsts == np.arange(len(rows))
    places = np.full(len(files), -1)
    places[rows] = (np.cumsum(is_first) - 1)[firsts]
    return rows[is_first], places


def _require_audio_elsewhere(paths: AudioPaths, directory: Path) -> None:
    if (is_inside := paths.files.starts_with(os.fsencode(os.path.join(directory.absolute(), "")))).any():
        file = quoted(paths.files[np.argmax(is_inside)], 200)
        raise DoctorError(f"{directory}: is the place of the audio, such as {file}; name a new directory")


def _require_one_channel(source: Manifest, omissions: Omissions, readings: AudioReadings | None, files: Ints) -> None:
    """Manifests count channels from 0, from 1 or from A, so a row's channel cannot be told from its cell."""
    if "channel" in source.cells:
        rows = np.flatnonzero(omissions.kept & (picked(readings.channels, files, 1) != 1 if readings else True))
        cells = source.cells["channel"].take(rows)
        if len(others := np.flatnonzero(Column.of(["", "0", "A", "a"]).find(cells) < 0)):
            raise DoctorError(
                f"{source.place(rows[others[0]])}: asks for channel {quoted(cells[others[0]])}, and import takes only "
                "the first; write each channel to a file of its own, or pass --channel-column none"
            )


def _count(result: Import, utterances: NewUtterances, entries: WavEntries, is_segmented: bool) -> None:
    files = np.flatnonzero(np.bincount(utterances.files)) if is_segmented else utterances.files
    result.utterances, result.recordings = len(utterances.rows), len(files)
    result.speakers = 1 + int(np.count_nonzero(~utterances.speakers[1:].equals(utterances.speakers[:-1])))
    result.converted = int(np.count_nonzero(entries.converted[files]))
    result.sample_rate = entries.rate if result.converted else None


def _refusal(source: Manifest, omissions: Omissions, max_loss: float, findings: list[Finding]) -> Finding | None:
    """Repeats are no loss."""
    lost = sum(each.rows for each in omissions.left_out if each.code != ROW_REPEATED.code)
    kept = len(omissions.rows)
    if not kept:
        return IMPORT_REFUSED.finding("no row can be imported", file=source.path, hint="mend the faults listed with it")
    if lost > max_loss * (lost + kept):
        message = (
            f"{lost:,} of {counted(len(source), 'row')} would be left out, more than the --max-loss of {max_loss:.0%}"
        )
        return IMPORT_REFUSED.finding(message, file=source.path)
    if not Result(findings).ok:
        message = "the directory would have errors that leaving rows out does not mend"
        return IMPORT_REFUSED.finding(message, file=source.path, hint="mend the errors listed with it")
    return None


def _notes(source: Manifest, omissions: Omissions) -> list[Finding]:
    notes = []
    if lines := source.title_lines:
        message = f"{counted(len(lines), 'line')} above the header"
        notes.append(TITLE_SKIPPED.finding(message, file=source.path, line=lines[0], count=len(lines)))
    if "speaker" not in source.cells:
        notes.append(SPEAKER_UNKNOWN.finding("no column is known to hold the speakers", file=source.path))
    elif len(rows := np.flatnonzero(omissions.kept & (source.cells["speaker"].lengths == 0))):
        message = f"{counted(len(rows), 'row')} with no speaker"
        notes.append(SPEAKER_UNKNOWN.finding(message, file=source.path, line=source.lines[rows[0]], count=len(rows)))
    return notes
