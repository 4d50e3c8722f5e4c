"""The results of `fix` and `filter` as text."""

from collections.abc import Iterator

from kaldi_doctor.core.wording import command, counted, duration, listed, visible
from kaldi_doctor.render.prose import Prose
from kaldi_doctor.render.text import finding_lines, verdict_line
from kaldi_doctor.repair.fix import Repair
from kaldi_doctor.repair.record import TableChange


def repair_lines(result: Repair) -> Iterator[str]:
    tables: dict[str, list[str]] = {}
    for change in result.changes:
        tables.setdefault(change.table, []).append(_described(change))
    yield from (Prose(visible(f"{table}: {'; '.join(done)}")) for table, done in tables.items())
    verb = "dropped" if result.outcome == "repaired" else "left out" if result.outcome == "written" else "would drop"
    for loss in result.dropped:
        length = "" if loss.hours is None else f" ({duration(loss.hours * 3600)})"
        yield Prose(
            visible(f"{verb} {counted(loss.utterances, 'utterance')}{length}: {loss.reason}: {listed(loss.ids)}")
        )
    if result.findings:
        if tables or result.dropped:
            yield ""
        yield from finding_lines(result.findings)
        yield ""
    if result.toolkit_line:
        yield Prose(result.toolkit_line)
    yield verdict_line(result.verdict, result.ok)
    if result.record and result.outcome == "repaired":
        yield Prose(visible(f"the earlier files and the record are in {result.record}; to go back:"))
        yield visible(f"  {command('kaldi-doctor', 'undo', result.record.parent.parent)}")
    elif result.record:
        yield Prose(visible(f"the record is in {result.record}"))


def _described(change: TableChange) -> str:
    if change.action == "sorted":
        return "sorted"
    lines = (
        f" {counted(change.lines, 'line')}" if change.lines and change.action not in ("set aside", "rebuilt") else ""
    )
    return f"{change.action}{lines} ({change.reason})"
