"""From the rows of a manifest to utterances: which rows are usable, and which are the same utterance."""

import numpy as np

from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.importing.audio_paths import AudioPaths, leave_out_non_paths
from kaldi_doctor.importing.column_edits import is_shared
from kaldi_doctor.importing.directory import NewUtterances
from kaldi_doctor.importing.ids import names_from_paths, row_names, speaker_names, told_apart, with_speakers
from kaldi_doctor.importing.left_out import Omissions
from kaldi_doctor.importing.manifest import Manifest
from kaldi_doctor.importing.rules import (
    ID_REUSED,
    ROW_MALFORMED,
    ROW_NO_TEXT,
    ROW_REPEATED,
    ROWS_CONFLICT,
    SPEAKER_UNKNOWN,
    TITLE_SKIPPED,
)
from kaldi_doctor.importing.times import Spans
from kaldi_doctor.tables.arrays import Ints, flags_at
from kaldi_doctor.tables.column import Column, joined

_LONGEST_NAME = 1300
"""In bytes. A speaker, a path and their suffixes together then stay within the limit for an id."""


def leave_out_unusable(manifest: Manifest, omissions: Omissions, needs_text: bool) -> None:
    if lines := manifest.title_lines:
        message = f"{counted(len(lines), 'line')} above the header"
        omissions.findings.append(TITLE_SKIPPED.finding(message, file=manifest.path, line=lines[0], count=len(lines)))
    omissions.leave_out(ROW_MALFORMED, np.array(list(manifest.malformed), int), manifest.malformed.__getitem__)
    for role in ("audio", "speaker", "id"):
        if role in manifest.cells:
            too_long = manifest.cells[role].lengths > _LONGEST_NAME
            omissions.leave_out(ROW_MALFORMED, too_long, f"the {role} is longer than {_LONGEST_NAME:,} bytes")
    leave_out_non_paths(manifest, omissions)
    if needs_text and "text" in manifest.cells:
        is_empty = manifest.cells["text"].lengths == 0
        omissions.leave_out(ROW_NO_TEXT, is_empty, f"{quoted(manifest.names['text'])} is empty")


def leave_out_shared_files(manifest: Manifest, omissions: Omissions, paths: AudioPaths) -> None:
    """A whole file has one transcript, whatever ids and speakers its rows have."""
    if len(paths.files) < len(rows := omissions.rows):
        _leave_out_conflicts(manifest, omissions, rows, paths.written.take(paths.of_row[rows]).first_rows())


def utterances_of(manifest: Manifest, omissions: Omissions, paths: AudioPaths, spans: Spans | None) -> NewUtterances:
    cells, rows = manifest.cells, omissions.rows
    speakers = _speakers(manifest, omissions)
    names = row_names(names_from_paths(paths.stems).take(paths.of_row), cells.get("id"), spans).take(rows)
    keys = names if speakers is None else joined(speakers, b" ", names)
    places = np.flatnonzero(is_shared(keys))
    keys = joined(keys.take(places))
    if len(places):
        names = _with_clashes_settled(manifest, omissions, names, places, keys, _sounds(paths, spans, rows[places]))
        kept = omissions.kept[rows]
        rows, names, speakers = rows[kept], names.take(kept), speakers and speakers.take(kept)
    ids, speakers, order = with_speakers(names, speakers) if speakers else (names, None, names.argsort())
    texts, given = (cells[role].take(rows) if role in cells else None for role in ("text", "id"))
    starts, ends = (spans.starts[rows], spans.ends[rows]) if spans else (None, None)
    utterances = NewUtterances(rows, ids, speakers, paths.of_row[rows], texts, given, starts, ends)
    utterances.keep(order)
    return utterances


def _speakers(manifest: Manifest, omissions: Omissions) -> Column | None:
    """Of the rows that are kept."""
    rows, cells = omissions.rows, manifest.cells.get("speaker")
    if cells is None or not cells.lengths[rows].any():
        omissions.findings.append(SPEAKER_UNKNOWN.finding("no column is known to hold speakers", file=manifest.path))
        return None
    if len(unknown := rows[cells.lengths[rows] == 0]):
        omissions.report(SPEAKER_UNKNOWN, unknown, "with no speaker")
    return speaker_names(cells.take(rows))


def _with_clashes_settled(
    manifest: Manifest, omissions: Omissions, names: Column, places: Ints, keys: Column, sounds: Column
) -> Column:
    """The names at `places` would give the same ids, as `keys` show. Those that are not left out get a suffix."""
    rows, given = omissions.rows[places], manifest.cells.get("id")
    _leave_out_repeats(manifest, omissions, rows, joined(keys, b" ", sounds))
    kept = np.flatnonzero(omissions.kept[rows])
    clashing = kept[is_shared(keys.take(kept))]
    if given and len(reused := rows[clashing][given.lengths[rows[clashing]] > 0]):
        omissions.report(ID_REUSED, reused, f"with the id of another, such as {quoted(given[reused[0]])}")
    return told_apart(names, places[clashing], sounds.take(clashing))


def _sounds(paths: AudioPaths, spans: Spans | None, rows: Ints) -> Column:
    """Text that is equal for rows with the same stretch of the same file."""
    written = paths.written.take(paths.of_row[rows])
    if not spans:
        return written
    return joined(written, b" ", Column.of_integers(spans.starts[rows]), b" ", Column.of_integers(spans.ends[rows]))


def _leave_out_repeats(manifest: Manifest, omissions: Omissions, rows: Ints, keys: Column) -> None:
    """Rows with the same key are one utterance."""
    firsts = keys.first_rows()
    _leave_out_conflicts(manifest, omissions, rows, firsts)
    originals = np.zeros(len(manifest), int)
    originals[rows] = manifest.lines[rows[firsts]]
    omissions.leave_out(ROW_REPEATED, rows[rows[firsts] != rows], lambda row: f"the same as line {originals[row]}")


def _leave_out_conflicts(manifest: Manifest, omissions: Omissions, rows: Ints, firsts: Ints) -> None:
    """`firsts` has, for each of the rows, the place of the first one that should have the same transcript."""
    if texts := manifest.cells.get("text"):
        differs, audio = ~texts.take(rows).equals(texts.take(rows[firsts])), manifest.cells["audio"]
        in_conflict = rows[flags_at(firsts[differs], len(rows))[firsts]]
        omissions.leave_out(ROWS_CONFLICT, in_conflict, lambda row: f"{quoted(audio[row])} has several transcripts")
