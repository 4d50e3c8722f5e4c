"""The explanation of logs as text."""

from collections.abc import Iterator

from kaldi_doctor.core.wording import counted, shortened
from kaldi_doctor.logs.explain import Explanation
from kaldi_doctor.render.prose import Prose
from kaldi_doctor.render.text import finding_lines, table_lines, verdict_line

_MOST_FINDINGS = 12
_MOST_STEPS = 8


def explanation_lines(result: Explanation) -> Iterator[str]:
    yield from finding_lines(result.findings[:_MOST_FINDINGS])
    if len(result.findings) > _MOST_FINDINGS:
        more = counted(len(result.findings) - _MOST_FINDINGS, "more finding")
        yield Prose(f"... and {more}; `--format json` has them all")
    if len(result.losses) > 1:
        rows = [["largest losses", "lost", "of", "share", "rule"]]
        for loss in sorted(result.losses, key=lambda loss: -loss.lost)[:_MOST_STEPS]:
            total, share = (f"{loss.total:,} {loss.unit}", f"{loss.share:.1%}") if loss.total else ("?", "?")
            rows.append([shortened(loss.step, 60), f"{loss.lost:,}", total, share, loss.code])
        yield from table_lines(rows)
    yield verdict_line(result.verdict, result.ok)
