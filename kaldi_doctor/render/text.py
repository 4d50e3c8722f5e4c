"""The pieces of terminal output that all commands share."""

from collections.abc import Iterator, Sequence

import click

from kaldi_doctor.findings import Finding
from kaldi_doctor.wording import listed, visible

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def location(finding: Finding) -> str:
    """The `file:line: ` that editors can jump to, as far as it is known."""
    if finding.file is None:
        return ""
    return f"{finding.file}: " if finding.line is None else f"{finding.file}:{finding.line}: "


def finding_lines(findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings:
        label = click.style(f"{finding.severity.upper()} {finding.code}", fg=_COLOURS[finding.severity], bold=True)
        yield f"{visible(location(finding))}{label}: {visible(finding.message)}"
        for line in finding.evidence:
            yield f"  | {visible(line)}"
        if len(finding.ids) > 1:
            yield f"  ids:    {listed(finding.ids)}"
        if finding.effect:
            yield f"  effect: {visible(finding.effect)}"
        if finding.hint:
            yield f"  next:   {visible(finding.hint)}"


def verdict_line(verdict: str, ok: bool) -> str:
    return click.style(visible(verdict), fg="green" if ok else "red", bold=True)


def table_lines(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Align rows under the first, with labels on the left and numbers on the right."""
    cells = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    for label, *values in cells:
        yield "  ".join(["", label.ljust(widths[0]), *map(str.rjust, values, widths[1:])]).rstrip()
