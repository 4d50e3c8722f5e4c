"""The pieces of terminal output that all commands share."""

from collections.abc import Iterator, Sequence

import click

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.wording import command, counted, listed, visible
from kaldi_doctor.render.prose import Prose

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_LABEL = 8


def location(finding: Finding) -> str:
    """The `file:line: ` that editors can jump to, as far as it is known."""
    if finding.file is None:
        return ""
    return f"{finding.file}: " if finding.line is None else f"{finding.file}:{finding.line}: "


def grouped(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Findings with the same effect and next step, such as CRLF in six tables, are shown together."""
    alike: dict[tuple[str, ...], list[Finding]] = {}
    for finding in findings:
        alike.setdefault((finding.code, finding.severity, finding.effect, finding.hint), []).append(finding)
    return list(alike.values())


def finding_lines(findings: Sequence[Finding]) -> Iterator[str]:
    for group in grouped(findings):
        first = group[0]
        label = click.style(f"{first.severity.upper()} {first.code}", fg=_COLOURS[first.severity], bold=True)
        for finding in group:
            yield Prose(f"{visible(location(finding))}{label}: {visible(finding.message)}", hang=4)
            for line in finding.evidence:
                yield f"  | {visible(line)}"
            if len(finding.ids) > 1 and len(group) == 1:
                yield _detail("ids:", listed(finding.ids))
            if finding.knock_ons:
                yield _detail("causes:", knock_ons_named(finding))
        if first.effect:
            yield _detail("effect:", first.effect)
        yield from _hint_lines(first.next_step)


def knock_ons_named(finding: Finding) -> str:
    names = (f"{each.code} in {each.table}" if each.table else each.code for each in finding.knock_ons)
    return listed(list(dict.fromkeys(names)), most=6)


def _detail(label: str, text: str) -> Prose:
    return Prose(f"  {label:{_LABEL}}{visible(text)}", hang=2 + _LABEL)


def _hint_lines(hint: Hint) -> Iterator[str]:
    """Each command has a line of its own, so that it can be copied whole."""
    if hint.text:
        yield _detail("next:", f"{hint.text}:" if hint.commands else hint.text)
    for words in hint.commands:
        yield " " * (4 + _LABEL) + command(*words)


def ignored_lines(result: Result) -> Iterator[str]:
    if result.ignored:
        yield Prose(f"ignored {counted(result.ignored, 'finding')}: {', '.join(result.ignored_codes)}")


def toolkit_lines(result: Result) -> Iterator[str]:
    """Which toolkit the result was judged for, if its command takes --toolkit."""
    if line := getattr(result, "toolkit_line", ""):
        yield Prose(visible(line))


def verdict_line(verdict: str, ok: bool, remark: str = "") -> Prose:
    return Prose(click.style(visible(verdict), fg="green" if ok else "red", bold=True) + visible(remark))


def table_lines(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Align rows under the first, with labels on the left and numbers on the right."""
    cells = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    for label, *values in cells:
        yield "  ".join(["", label.ljust(widths[0]), *map(str.rjust, values, widths[1:])]).rstrip()
