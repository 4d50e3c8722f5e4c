"""The result of `import` as text."""

from collections.abc import Iterator

from kaldi_doctor.core.wording import counted, listed, quoted, visible
from kaldi_doctor.importing.importer import Import
from kaldi_doctor.render.prose import Prose
from kaldi_doctor.render.text import finding_lines, verdict_line

_NOT_CHECKED = {
    "tables": " (level tables: no audio was opened, and each file's suffix was believed)",
    "headers": " (level headers: the audio was not decoded)",
    "full": "",
}


def import_lines(result: Import) -> Iterator[str]:
    yield Prose(visible(f"{result.manifest}: {counted(result.rows, 'row')}, {result.format}"))
    columns = ", ".join(f"{role} from {quoted(name)}" for role, name in result.columns.items())
    yield Prose(columns + (f"; not used: {listed(result.unused_columns, 12)}" if result.unused_columns else ""))
    if not result.failed:
        counts = (result.utterances, "utterance"), (result.speakers, "speaker"), (result.recordings, "recording")
        yield Prose(visible(f"{result.directory}: {', '.join(counted(*count) for count in counts)}"))
        if result.converted:
            yield Prose(
                f"pipes convert {counted(result.converted, 'recording')} to mono WAV at {result.sample_rate} Hz"
            )
        if "text" not in result.tables:
            yield Prose("there are no transcripts and so no text; where a command asks for it, pass --no-text")
    yield ""
    if result.findings:
        yield from finding_lines(result.findings)
        yield ""
    yield Prose(result.toolkit_line)
    yield verdict_line(result.verdict, result.ok, "" if result.failed else _NOT_CHECKED[result.level])
    if result.record:
        yield Prose(visible(f"the rows that were left out are listed in {result.record}"))
