"""A last line that may be only the start of a line, as after a full disk."""

import os

from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.scan import SPACE
from kaldi_doctor.tables.schema import KNOWN, holds_paths
from kaldi_doctor.tables.table import Table

_SAMPLE = 100


def sign_of_a_cut(data: DataDir, table: Table, glued_keys: set[bytes]) -> str | None:
    """Why the last line seems cut short, if it has no newline. Many whole files lack that too, so it proves nothing."""
    if not table.last_line_is_open or table.name not in KNOWN or table.name == "spk2utt":
        return None
    if holds_paths(table.name):
        if len(table) > 1:
            return _unlike_the_other_entries(table)
        if table.values.raw(0).endswith(b"|") or os.path.isfile(table.values.raw(0)):
            return None
    elif len(table) > 1 and (sign := _speaker_cut(data, table) if table.name == "utt2spk" else _fewer_decimals(table)):
        return sign
    if len(table) > 2 and table.content[-1] == SPACE and (table.lines.ends[-3:-1] == table.rows.ends[-3:-1]).all():
        return "it ends in a blank, as the lines before it do not"
    # The last id may be cut too, and then sorts too early.
    is_known = data.alignment(table.name).places[-1] >= 0
    is_sorted, last = (table.keys[:-1].steps() >= 0).all(), max(table.keys[-1 if is_known else -2 :].raws())
    if any(key not in glued_keys and (key > last or not is_sorted) for key in _lacking(data, table)):
        return "the table lacks lines that would have followed it"
    return None


def starts_with_a_cut_id(data: DataDir, table: Table) -> bool:
    return any(key.startswith(table.keys.raw(-1)) for key in _lacking(data, table))


def _lacking(data: DataDir, table: Table) -> list[bytes]:
    """The ids that other tables have and this one lacks."""
    if table.name != "utt2spk":
        return data.ids(KNOWN[table.name].space).take(data.rows(table.name) < 0).raws()
    other = data.get("segments" if data.segmented else "wav.scp") or data.get("text") or data.get("feats.scp")
    return other.keys.take(data.alignment(other.name, "utterance").places < 0).raws() if other else []


def _speaker_cut(data: DataDir, utt2spk: Table) -> str | None:
    """A speaker with one utterance, whose name is the start of the speaker before it or of the one in spk2utt."""
    last, before = utt2spk.values.raw(-1), utt2spk.values.raw(-2)
    if spk2utt := data.get("spk2utt"):
        is_cut = bool(spk2utt.keys.starts_with(last).any()) and not spk2utt.keys.equals(last).any()
    else:
        is_cut = before != last and before.startswith(last)
    return "its speaker is the start of another's name" if is_cut else None


def _fewer_decimals(table: Table) -> str | None:
    if table.name not in ("segments", "utt2dur", "reco2dur"):
        return None
    *others, last = (len(line.rpartition(b" ")[2].partition(b".")[2]) for line in table.rows[-_SAMPLE:].raws())
    is_cut = table.rows.raw(-1).endswith(b".") or (len(others) > 2 and len(set(others)) == 1 and last < others[0])
    return "its last number has fewer decimals than all the others" if is_cut else None


def _unlike_the_other_entries(table: Table) -> str | None:
    *others, last = table.values[-_SAMPLE:].raws()
    if all(entry.endswith(b"|") for entry in others) or (
        b" " in last and any(entry.endswith(b"|") for entry in others)
    ):
        return None if last.endswith(b"|") or os.path.isfile(last) else "it lacks the final | of the other entries"
    if last.endswith(b"|"):
        return None
    (archive, _, offset), (last_archive, _, last_offset) = others[-1].rpartition(b":"), last.rpartition(b":")
    if offset.isdigit():
        if not last_offset.isdigit() or not last_archive:
            return None if last.endswith(b"]") else "it lacks the offset that the other entries have"
        is_short = archive == last_archive and len(last_offset) < len(offset)
        return "its offset has fewer digits than the one before it" if is_short else None
    if others[-1].endswith(b"]"):
        return None if last.endswith(b"]") or os.path.isfile(last) else "it lacks the range that the other entries have"
    endings = {os.path.splitext(entry)[1] for entry in others}
    is_cut = os.path.splitext(last)[1] not in endings and not os.path.isfile(last)
    return "it does not end as the other entries do, and no such file exists" if is_cut else None
