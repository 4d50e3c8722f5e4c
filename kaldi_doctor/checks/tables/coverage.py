"""Whether every table has exactly the ids that it should."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.media.measures import MEASURES
from kaldi_doctor.checks.offers import filter_hint, fix_hint, maker_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.checks.tables.id_differences import describe_difference, respelt_pairs
from kaldi_doctor.checks.tables.respelt import respelling
from kaldi_doctor.checks.tables.speaker_patterns import pattern_of_speakers
from kaldi_doctor.checks.tables.speakers import SPK2UTT_MISMATCH, speakers_are_reliable
from kaldi_doctor.core.findings import Cause, Finding, Space
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed, quoted
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column, stacked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN, Spec
from kaldi_doctor.tables.table import Table

IDS_MISSING = Rule(
    "ids-missing",
    "error",
    "A table has no line for some utterances, speakers or recordings. A warning in tables that Kaldi does not know.",
    effect="validate_data_dir.sh stops",
    advice="add the lines, or run `kaldi-doctor fix DIR`",
)
IDS_UNUSED = Rule(
    "ids-unused",
    "error",
    "A table has lines for ids that the directory does not have. A warning in tables that Kaldi does not know.",
    effect="validate_data_dir.sh stops",
    advice="kaldi-doctor fix DIR",
)
IDS_DIFFER = Rule(
    "ids-differ",
    "error",
    "Two tables spell their ids differently, or share few of them.",
    effect="validate_data_dir.sh stops, and fix_data_dir.sh would delete every utterance concerned",
    advice="make the script that writes these tables use the same ids in both",
)

_MOST_PAIRED = 20_000
_LOST_IN_EXTRACTION = 0.05
"""The share of the utterances that make_mfcc.sh may leave out and still succeed."""


class _Gap(NamedTuple):
    """One kind of mismatch of one table. Tables with the same `identity` share a cause."""

    kind: Literal["differ", "missing", "unused"]
    table: Table
    spec: Spec
    missing: Ints
    """Places among the directory's ids."""
    unused: Ints
    """Rows of the table."""
    how: str = ""
    caused_by: Cause | None = None
    is_explained: bool = False
    """For ids that differ: whether it is known how."""

    @property
    def identity(self) -> tuple[object, ...]:
        strangers = int(self.table.keys.take(self.unused).hashes().sum())
        return self.kind, self.spec.space, self.missing.tobytes(), strangers, self.caused_by


def check_coverage(subject: Subject) -> Iterator[Finding]:
    data = subject.data
    causes: dict[tuple[object, ...], list[_Gap]] = {}
    for name in data.names:
        for gap in _gaps(data, name):
            causes.setdefault(gap.identity, []).append(gap)
    for gaps in causes.values():
        yield {"differ": _differ, "missing": _missing, "unused": _unused}[gaps[0].kind](subject, gaps)


def respelt_ids(subject: Subject) -> Iterator[Finding]:
    """Those findings of `check_coverage` in which an essential table has the right lines under other ids."""
    data = subject.data
    for name in [name for name in data.names if name in KNOWN and KNOWN[name].role == "essential"]:
        yield from (_differ(subject, [gap]) for gap in _gaps(data, name) if gap.kind == "differ" and gap.is_explained)


def _source(data: DataDir, space: Space) -> str:
    return "segments" if space == "recording" and data.segmented else str(data.roster.source)


def _gaps(data: DataDir, name: str) -> Iterator[_Gap]:
    spec = data.spec(name)
    if not spec or name in (data.roster.source, "spk2utt") or (alignment := data.alignment(name)).exact:
        return
    table = data.get(name)
    if not table or not len(data.ids(spec.space)) or (spec.space == "speaker" and not speakers_are_reliable(data)):
        return
    cause = _disputed_speakers(data, table) if spec.space == "speaker" else None
    if spec.space == "recording" and not data.segmented:
        spec = spec._replace(space="utterance")
    missing, unused = np.flatnonzero(alignment.rows < 0), np.flatnonzero(alignment.places < 0)
    unused = unused[table.keys.take(unused).first_rows() == np.arange(len(unused))]
    if len(missing) and len(unused):
        found, wanted = table.keys.take(unused), data.ids(spec.space).take(missing)
        few_shared = len(missing) > len(alignment.rows) / 2 and len(unused) > len(table) / 2
        how = _how_they_differ(data, table, spec, found, wanted, few_shared)
        rows, places = respelt_pairs(found[:_MOST_PAIRED], wanted[:_MOST_PAIRED])
        are_most = _MOST_PAIRED > len(rows) * 2 > min(len(found), len(wanted))
        if len(rows) and (not how or (are_most and len(rows) < max(len(found), len(wanted)))):
            # Only the pairs differ. Whatever else is missing or unused is a fault of its own.
            how = describe_difference(found.take(rows), wanted.take(places), name, _source(data, spec.space))
            how = how or f"{name} has {quoted(found[rows[0]])} for {quoted(wanted[places[0]])}"
            yield _Gap("differ", table, spec, np.unique(missing[places]), unused[rows], how, cause, is_explained=True)
            missing, unused = np.delete(missing, places), np.delete(unused, rows)
        elif how or few_shared:
            vague = f"{name} has {listed(found)}, where {_source(data, spec.space)} has {listed(wanted)}"
            yield _Gap("differ", table, spec, missing, unused, how or vague, cause, is_explained=bool(how))
            return
    if len(missing):
        yield _Gap("missing", table, spec, missing, unused[:0], caused_by=cause)
    if len(unused):
        yield _Gap("unused", table, spec, missing[:0], unused, caused_by=cause)


def _disputed_speakers(data: DataDir, table: Table) -> Cause | None:
    """If the table has the speakers of spk2utt and not those of utt2spk, the fault lies between those two."""
    spk2utt = data.get("spk2utt")
    if spk2utt and data.get("utt2spk") and len(spk2utt) == len(table) and spk2utt.keys.equals(table.keys).all():
        return Cause(SPK2UTT_MISMATCH.code, str(spk2utt.path))
    return None


def _how_they_differ(
    data: DataDir, table: Table, spec: Spec, found: Column, wanted: Column, few_shared: bool
) -> str | None:
    source = _source(data, spec.space)

    def mostly_in(known: Column, sample: Column) -> bool:
        return few_shared and bool((known.find(sample[:1000]) >= 0).mean() > 0.5)

    if mostly_in(wanted, table.values.take(data.alignment(table.name).places < 0)):
        return f"the columns of {table.name} are swapped: its lines should be {spec.form}"
    if spec.space != "speaker" and mostly_in(data.speakers, found):
        cause = (
            "segments is missing"
            if table.name == "wav.scp" and not data.segmented
            else f"the columns of {source} are swapped"
        )
        return f"{table.name} has speakers where it needs {spec.space}s, unless {cause}"
    if spec.space == "recording" and mostly_in(data.utterances, found):
        return f"{table.name} has utterances, but beside segments it needs the recordings in its second column"
    if how := describe_difference(found, wanted, table.name, source):
        in_parts = table.name == "wav.scp" and not data.segmented and len(found) < len(wanted) / 2
        return f"{how}; if the utterances are parts of these recordings, segments is missing" if in_parts else how
    return None


def _report(
    rule: Rule, gaps: list[_Gap], message: str, ids: Column, place: tuple[Table, int | None], hint: Hint
) -> Finding:
    gap, (table, line) = gaps[0], place
    return rule.finding(
        message,
        file=table.path,
        line=line,
        ids=ids,
        hint=hint,
        table=table.name,
        space=gap.spec.space,
        shared_with=[each.table.name for each in gaps],
        circumstance="side-table" if gap.spec.role == "side" else "ambiguous" if gap.is_explained else None,
        caused_by=gap.caused_by,
        unchecked=f"whether the lines of {_tables(gaps)} with other ids are complete and right" if gap.how else "",
    )


def _tables(gaps: list[_Gap]) -> str:
    *others, last = [gap.table.name for gap in gaps[:8]]
    return f"{', '.join(others)} and {last}" if others else last


def _outvoted_source(data: DataDir, gaps: list[_Gap]) -> Table | None:
    """utt2spk, if every other table of utterances agrees against it."""
    names = [name for name in ("text", "segments" if data.segmented else "wav.scp", "feats.scp") if name in data.names]
    agreeing = {gap.table.name for gap in gaps}
    return data.get("utt2spk") if len(names) > 1 and agreeing >= set(names) else None


def _differ(subject: Subject, gaps: list[_Gap]) -> Finding:
    data, gap = subject.data, gaps[0]
    ids, source = data.ids(gap.spec.space), _source(data, gap.spec.space)
    shared = f"{len(ids) - len(gap.missing):,} of the {counted(len(ids), gap.spec.space)}"
    message = f"{_tables(gaps)} {'has' if len(gaps) == 1 else 'have'} {shared} in {source}; {gap.how}"
    affected = stacked(ids.take(gap.missing), gap.table.keys.take(gap.unused))
    place = gap.table, gap.table.line(gap.unused[0])
    if utt2spk := _outvoted_source(data, gaps):
        place = utt2spk, utt2spk.line(data.rows("utt2spk")[gap.missing[0]])
    return _report(IDS_DIFFER, gaps, message, affected, place, _how_to_match(subject, gap, place[0].name))


def _how_to_match(subject: Subject, gap: _Gap, at_fault: str) -> Hint:
    data, measured, space = subject.data, subject.measured, gap.spec.space
    if gap.is_explained and (respelt := respelling(data, gap.table, if_unsure=True, most=_MOST_PAIRED)):
        respell = f"spell them as {_source(data, space)} does"
        if respelt.is_sure:
            return fix_hint(measured, respell)
        return fix_hint(measured, f"if they name the same {space}s, {respell}", "--match-ids")
    by_hand = f"make the ids of {at_fault} match"
    if gap.is_explained and 2 * len(gap.missing) <= len(data.ids(space)):
        return filter_hint(measured, f"{by_hand}, or leave those utterances out", IDS_DIFFER.code)
    return Hint(f"{by_hand}, since a repair would have to drop these utterances")


def _missing(subject: Subject, gaps: list[_Gap]) -> Finding:
    data, gap = subject.data, gaps[0]
    space, source = gap.spec.space, _source(data, gap.spec.space)
    ids = data.ids(space).take(gap.missing)
    source_line = _line_in_source(data, space, int(gap.missing[0]))
    example = quoted(ids[0]) + (f" ({source}:{source_line})" if source_line else "")
    lack = "lacks" if len(gaps) == 1 else "lack"
    message = f"{_tables(gaps)} {lack} {len(ids):,} of the {counted(len(data.ids(space)), space)} in {source}: "
    message += example if len(ids) == 1 else f"{example} is the first"
    # The line at which the id belongs, were the table sorted.
    rows_before = data.rows(gap.table.name)[: gap.missing[0]]
    place = gap.table, gap.table.line(rows_before[-1]) + 1 if len(rows_before) else 1
    if utt2spk := _outvoted_source(data, gaps):
        place = utt2spk, utt2spk.line(data.rows("utt2spk")[gap.missing[0]])
    if space == "recording" and gap.spec.role == "essential":
        stranded = data.utterances.take(np.isin(data.recording_of, gap.missing))
        message += f"; that leaves {counted(len(stranded), 'utterance')} without audio"
        ids = stacked(ids, stranded)
    return _report(IDS_MISSING, gaps, message, ids, place, _how_to_fill(subject, gap))


def _line_in_source(data: DataDir, space: Space, place: int) -> int | None:
    table = data.get(_source(data, space))
    if not table or table.name == "spk2utt":
        return None
    if space == "recording":
        return table.line(np.argmax(table.field(1).equals(data.recordings.raw(place))))
    return table.line(data.rows(table.name)[np.argmax(data.speaker_of == place) if space == "speaker" else place])


def _how_to_fill(subject: Subject, gap: _Gap) -> Hint:
    name, measured = gap.table.name, subject.measured
    if gap.spec.role == "essential" or (gap.spec.role == "side" and name in measured.profile.selecting_tables):
        drop = fix_hint(measured, "add the lines, or drop those utterances")
        if (
            gap.spec.maker
            and subject.data.get("wav.scp")
            and len(gap.missing) > _LOST_IN_EXTRACTION * len(subject.data.utterances)
        ):
            return Hint(
                f"make {name} again, or drop those utterances", *maker_hint(measured, "", name).commands, *drop.commands
            )
        return drop
    if gap.spec.role == "cache" or name == "utt2uniq":
        return fix_hint(measured, "fill the gap")
    if gap.spec.maker:
        remake = maker_hint(measured, f"make {name} again", name)
        if name == "cmvn.scp":
            return Hint(
                f"{remake.text}, or let a repair compute the missing lines",
                *remake.commands,
                *fix_hint(measured, "").commands,
            )
        return remake
    if name in MEASURES:
        return fix_hint(measured, "measure them", at_least="headers")
    if gap.spec.role == "side":
        return Hint("add the lines, unless the table is meant to be partial")
    return fix_hint(measured, f"add the lines, or set {name} aside and keep every utterance")


def _unused(subject: Subject, gaps: list[_Gap]) -> Finding:
    data, gap = subject.data, gaps[0]
    space, ids = gap.spec.space, gap.table.keys.take(gap.unused)
    source, line = _source(data, space), gap.table.line(gap.unused[0])
    have = "has" if len(gaps) == 1 else "have"
    if utt2spk := _outvoted_source(data, gaps):
        message = f"utt2spk lacks {counted(len(ids), space)} that {_tables(gaps)} have, such as {quoted(ids[0])}"
        hint = fix_hint(subject.measured, "add the lines, or drop those utterances from the other tables")
        if pattern := pattern_of_speakers(data):
            by_pattern = fix_hint(
                subject.measured, "take their speakers from the ids, or drop those utterances", "--speakers", pattern
            )
            hint = Hint(by_pattern.text, *by_pattern.commands, *hint.commands)
        return _report(IDS_MISSING, gaps, f"{message} ({gap.table.name}:{line})", ids, (utt2spk, None), hint)
    lacks = "that no segment uses" if space == "recording" else f"that {source} lacks"
    message = f"{_tables(gaps)} {have} {counted(len(ids), space)} {lacks}: {listed(ids)}"
    hint = fix_hint(subject.measured, "remove those lines")
    return _report(IDS_UNUSED, gaps, message, ids, (gap.table, line), hint)


DETECTOR = DirectoryDetector((IDS_MISSING, IDS_UNUSED, IDS_DIFFER), "tables", check_coverage)
