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


def grouped(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Findings with the same effect and next step, such as CRLF in six tables, are shown together."""
    alike: dict[tuple[str, ...], list[Finding]] = {}
    for finding in findings:
        alike.setdefault((finding.code, finding.severity, finding.effect, finding.hint), []).append(finding)
    return list(alike.values())


def finding_lines(findings: Sequence[Finding]) -> Iterator[str]:
    for group in grouped(findings):
        code, severity, effect, hint = group[0].code, group[0].severity, group[0].effect, group[0].hint
        label = click.style(f"{severity.upper()} {code}", fg=_COLOURS[severity], bold=True)
        for finding in group:
            yield f"{visible(location(finding))}{label}: {visible(finding.message)}"
            for line in finding.evidence:
                yield f"  | {visible(line)}"
            if len(finding.ids) > 1 and len(group) == 1:
                yield f"  ids:    {listed(finding.ids)}"
        if effect:
            yield f"  effect: {visible(effect)}"
        if hint:
            yield f"  next:   {visible(hint)}"


def verdict_line(verdict: str, ok: bool) -> str:
    return click.style(visible(verdict), fg="green" if ok else "red", bold=True)


def table_lines(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Align rows under the first, with labels on the left and numbers on the right."""
    cells = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    for label, *values in cells:
        yield "  ".join(["", label.ljust(widths[0]), *map(str.rjust, values, widths[1:])]).rstrip()
