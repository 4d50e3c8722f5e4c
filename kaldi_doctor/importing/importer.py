"""The `import` command: read a manifest, make the tables, check them, and write the directory."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.importing.columns import could_be_text
from kaldi_doctor.importing.delimited import read_delimited
from kaldi_doctor.importing.directory import NewDirectory
from kaldi_doctor.importing.drafting import draft_directory
from kaldi_doctor.importing.import_options import ImportOptions
from kaldi_doctor.importing.json_lines import read_json_lines
from kaldi_doctor.importing.left_out import LeftOut, Omissions
from kaldi_doctor.importing.manifest import Manifest
from kaldi_doctor.importing.rules import IMPORT_REFUSED, ROW_REPEATED
from kaldi_doctor.importing.text_file import line_blocks
from kaldi_doctor.importing.trial import Trial
from kaldi_doctor.media.settings import Level, ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.judged import Judged
from kaldi_doctor.repair.publishing import publish, require_free
from kaldi_doctor.tables.arrays import Content
from kaldi_doctor.tables.backups import BACKUP

LEFT_OUT_FILE = f"{BACKUP}/import/left_out.tsv"


@dataclass
class Import(Judged):
    """`findings` are those of the manifest, then what `check` says of the new directory."""

    outcome: Literal["written", "refused"]
    manifest: Path
    directory: Path
    level: Level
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
    draft = draft_directory(source, reading, trial, omissions)
    tables, findings = trial.without_faulty_rows(draft, omissions) if draft else ({}, [])
    result = Import(
        [],
        "refused",
        source.path,
        directory,
        settings.level,
        source.format,
        {str(role): name for role, name in source.names.items()},
        source.unused,
        len(source),
        omissions.left_out,
    ).judged_for(trial.profile)
    if refusal := _refusal(source, omissions, reading.max_loss, findings):
        return replace(result, findings=ranked([refusal, *omissions.findings, *Result(findings).having("error")]))
    assert draft
    result = _counted_in(result, draft)
    if result.converted:
        tables |= trial.duration_tables()
    files: dict[str, Content] = {name: lines.packed_bytes() for name, lines in tables.items()}
    if omissions.left_out:
        files[LEFT_OUT_FILE], result.record = omissions.as_tsv(), directory / LEFT_OUT_FILE
    publish(source.path, directory, files, [])
    return replace(result, findings=ranked([*omissions.findings, *findings]), outcome="written", tables=sorted(tables))


def _read(path: Path, options: ImportOptions) -> Manifest:
    head = next(line_blocks(path, options.encoding), [])
    if not (first := next(filter(None, map(str.strip, head)), "")):
        raise DoctorError(f"{path}: has no rows")
    if "\0" in first:
        raise DoctorError(f"{path}:1: is not {options.encoding} text; save it as CSV in UTF-8, or pass --encoding")
    is_json = first[0] in "{[" or 2 * sum(line.startswith("{") for line in head) > len(head)
    is_json &= not options.delimiter
    return read_json_lines(path, options) if is_json else read_delimited(path, head, options)


def _settle_text(source: Manifest, reading: ImportOptions, trial: Trial) -> None:
    """Without transcripts there is no `text`, unless a column that is not understood may hold them."""
    if "text" in source.cells and not source.cells["text"].lengths.any():
        source.give_up("text")
    elif "text" in source.cells:
        return
    elif trial.needs_text and reading.text_column is None and (others := could_be_text(source.unused)):
        raise DoctorError(
            f"{source.path}: no column is known to hold the transcripts; name one of {listed(others, 20)} with "
            "--text-column, or pass --no-text"
        )
    trial.excuse_text()


def _counted_in(result: Import, draft: NewDirectory) -> Import:
    recordings = draft.recordings
    converted = int(np.count_nonzero(draft.entries.converted[recordings]))
    return replace(
        result,
        utterances=len(draft.utterances.ids),
        speakers=int(np.count_nonzero(draft.utterances.starts_speaker)),
        recordings=len(recordings),
        converted=converted,
        sample_rate=draft.entries.rate if converted else None,
    )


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
