"""From the rows of a manifest to utterances: which are usable, and what their ids are."""

import numpy as np

from kaldi_doctor.core.wording import quoted
from kaldi_doctor.importing.audio_paths import leave_out_non_paths
from kaldi_doctor.importing.column_edits import is_shared
from kaldi_doctor.importing.directory import NewUtterances
from kaldi_doctor.importing.ids import row_names, speaker_names, told_apart, with_speakers
from kaldi_doctor.importing.left_out import Omissions
from kaldi_doctor.importing.manifest import Manifest
from kaldi_doctor.importing.rules import ID_REUSED, ROW_MALFORMED, ROW_NO_TEXT, ROW_REPEATED, ROWS_CONFLICT
from kaldi_doctor.importing.times import Spans
from kaldi_doctor.tables.arrays import Flags, Ints, flags_at
from kaldi_doctor.tables.column import Column, joined

_LONGEST_NAME = 1300
"""In bytes. A speaker, a path and their suffixes together then stay within the limit for an id."""


def leave_out_unusable(manifest: Manifest, omissions: Omissions, needs_text: bool) -> None:
    omissions.leave_out(ROW_MALFORMED, np.array(list(manifest.malformed), int), manifest.malformed.__getitem__)
    for role in ("audio", "speaker", "id"):
        if role in manifest.cells:
            too_long = manifest.cells[role].lengths > _LONGEST_NAME
            omissions.leave_out(ROW_MALFORMED, too_long, f"the {role} is longer than {_LONGEST_NAME:,} bytes")
    leave_out_non_paths(manifest, omissions)
    if needs_text and "text" in manifest.cells:
        is_empty = manifest.cells["text"].lengths == 0
        omissions.leave_out(ROW_NO_TEXT, is_empty, f"{quoted(manifest.names['text'])} is empty")


def utterances_of(
    manifest: Manifest, omissions: Omissions, files: Ints, path_names: Column, spans: Spans | None
) -> NewUtterances:
    """`files` and `path_names` have an item for each row: the place of its file, and the name made from its path."""
    cells, rows = manifest.cells, omissions.rows
    names = row_names(path_names, cells.get("id"), spans).take(rows)
    speakers = speaker_names(cells["speaker"].take(rows)) if "speaker" in cells else None
    clashing = is_shared(names if speakers is None else joined(speakers, b" ", names))
    if clashing.any():
        sounds = _sounds(cells["audio"], spans, rows)
        keys = names if speakers is None else joined(speakers, b" ", names)
        _leave_out_repeats(
            manifest, omissions, rows[clashing], joined(keys, b" ", _sounds(files, spans, rows)), clashing
        )
        kept = omissions.kept[rows]
        rows, names, speakers = rows[kept], names.take(kept), speakers and speakers.take(kept)
        clashing = is_shared(keys.take(kept))
        if "id" in cells and len(reused := rows[clashing & (cells["id"].lengths[rows] > 0)]):
            omissions.report(ID_REUSED, reused, f"with the id of another, such as {quoted(cells['id'][reused[0]])}")
        names = told_apart(names, clashing, sounds.take(kept))
    ids = with_speakers(names, speakers)
    rows = rows[ids.order]
    texts, given = (cells[role].take(rows) if role in cells else None for role in ("text", "id"))
    times = (spans.starts[rows], spans.ends[rows]) if spans else (None, None)
    utterances, speakers = ids.utterances.take(ids.order), ids.speakers.take(ids.order)
    return NewUtterances(rows, utterances, speakers, files[rows], texts, given, *times)


def _sounds(files: Column | Ints, spans: Spans | None, rows: Ints) -> Column:
    """Text that is equal for rows with the same stretch of the same file."""
    sounds = files.take(rows) if isinstance(files, Column) else Column.of_integers(files[rows])
    if not spans:
        return sounds
    return joined(sounds, b" ", Column.of_integers(spans.starts[rows]), b" ", Column.of_integers(spans.ends[rows]))


def _leave_out_repeats(manifest: Manifest, omissions: Omissions, rows: Ints, keys: Column, among: Flags) -> None:
    """Rows with the same key are one utterance."""
    firsts = keys.take(among).first_rows()
    if texts := manifest.cells.get("text"):
        differs = ~texts.take(rows).equals(texts.take(rows[firsts]))
        audio = manifest.cells["audio"]
        in_conflict = rows[flags_at(firsts[differs], len(rows))[firsts]]
        omissions.leave_out(ROWS_CONFLICT, in_conflict, lambda row: f"{quoted(audio[row])} has several transcripts")
    earlier = np.zeros(len(manifest), int)
    earlier[rows] = manifest.lines[rows[firsts]]
    omissions.leave_out(ROW_REPEATED, rows[rows[firsts] != rows], lambda row: f"the same as line {earlier[row]}")
