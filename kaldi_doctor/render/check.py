"""The result of `check` as text."""

from collections.abc import Iterator

from kaldi_doctor.checks.check import Check
from kaldi_doctor.checks.lang.kinds import LangSummary
from kaldi_doctor.checks.summary import Summary
from kaldi_doctor.core.wording import counted, duration, visible
from kaldi_doctor.render.prose import Prose
from kaldi_doctor.render.text import finding_lines, verdict_line

_UNSEEN = {
    "tables": " (level tables: no audio or features were opened)",
    "headers": " (level headers)",
    "full": " (level full)",
}


def check_lines(result: Check) -> Iterator[str]:
    if result.forecast:
        from kaldi_doctor.render.forecast import summary_lines

        yield from summary_lines(result.forecast)
        yield ""
    if result.findings:
        yield from finding_lines(result.findings)
        if any(words[:2] == ["kaldi-doctor", "fix"] for finding in result.findings for words in finding.commands):
            yield ""
            drops = ", and may drop utterances" if result.summaries else ""
            yield Prose(f"`fix` makes all its repairs at once{drops}; add --dry-run to see its plan.")
        yield ""
    for summary in result.summaries:
        yield from _summary_lines(summary)
    yield from map(_lang_line, result.langs)
    if result.summaries:
        yield Prose(result.toolkit_line)
    yield verdict_line(result.verdict, result.ok, _UNSEEN[result.level] if result.summaries else "")


def _lang_line(summary: LangSummary) -> str:
    parts = [counted(summary.words, "word"), counted(summary.phones, "phone")]
    if summary.kind == "dictionary":
        parts.insert(1, counted(summary.pronunciations or 0, "pronunciation"))
        return Prose(f"{visible(summary.directory)}: a dictionary with {', '.join(parts)}")
    grammar = " and a G.fst" if summary.has_grammar else "; it has no G.fst, so decoding was not checked"
    return Prose(f"{visible(summary.directory)}: a lang directory with {', '.join(parts)}{grammar}")


def _summary_lines(summary: Summary) -> Iterator[str]:
    parts = [counted(summary.utterances, "utterance"), counted(summary.speakers, "speaker")]
    if summary.recordings != summary.utterances:
        parts.append(counted(summary.recordings, "recording"))
    if summary.hours is None:
        parts.append("lengths unknown")
    else:
        partly = f" in the {summary.measured:,} of known length" if summary.measured < summary.utterances else ""
        parts.append(duration(summary.hours * 3600) + partly)
    yield Prose(f"{visible(summary.directory)}: {', '.join(parts)}")
    if summary.seconds:
        percentiles = ", ".join(f"{name} {seconds:.2f}" for name, seconds in summary.seconds.items())
        yield Prose(f"  seconds: {percentiles}")
        yield Prose(f"  frames from {summary.length_source}")
