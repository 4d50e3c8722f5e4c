"""What the toolkits have in common that load audio and tables with Python, and not with Kaldi's programs."""

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.media.audio.formats import HEADERLESS, AudioFormat
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.profile import ALIKE_FOR_ALL, ANY_RULE, Channels, Profile, Ruling, Rulings, for_each
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN

_UNLOADABLE = (
    "file-missing file-unreadable program-missing pipe-fails pipe-lacks-bar entry-tilde entry-malformed "
    "files-elsewhere range-malformed audio-empty audio-damaged audio-packed audio-format audio-columns"
)
_UNPARSABLE = (
    "table-missing table-empty table-unreadable table-utf16 blank-line dos-end-mark not-utf8 id-without-value "
    "field-count bad-value segment-decimal-comma segment-bad-time"
)
_PART = "the whole transcript is trained on a part of the speech"


def on_audio(unloadable: str) -> Rulings:
    """`unloadable` says what the toolkit does about audio that it cannot load."""
    return {
        **for_each(_UNLOADABLE, "error", unloadable),
        **for_each("audio-cut-short", "error", f"the file fails to load, or {_PART}"),
        **for_each("audio-header-understates", "error", f"the rest is ignored, so {_PART}"),
        **for_each("pipe-too-slow", "error", "it was stopped and not checked; if it hangs, so will the toolkit"),
        **for_each("audio-too-short", "error", "it gives no frame of features"),
        **for_each(
            "segment-past-end segment-unit", "error", "the segment is cut without a message, or comes out empty"
        ),
        **for_each("segment-negative-start", "error", "the segment comes out empty, or fails to load"),
        **for_each("segment-overrun", "warning", "it is shorter than its times say"),
        **for_each("segment-too-short", "warning", "that is too short to hold a word"),
        **for_each("too-many-words", "warning", "nobody speaks that fast, and the CTC loss may be infinite"),
        **for_each("short-for-chunks epsilon-word cmvn-missing", None),
    }


def on_tables(reader: str) -> Rulings:
    """For a toolkit that never runs Kaldi's validator. `reader` is its program that reads the tables."""
    return {
        **ALIKE_FOR_ALL,
        (ANY_RULE, "side-table"): Ruling("warning", "whatever reads this table may stop or misread it"),
        **for_each("unsorted speaker-order uneven-spacing single-speaker split-stale no-final-newline", None),
        **for_each(_UNPARSABLE, "error", f"{reader} stops, or misreads the line"),
        **for_each("ids-missing ids-unused ids-differ", "error", f"{reader} stops, or leaves those ids out"),
        **for_each("byte-order-mark", "error", f"{reader} takes the mark as a part of the id"),
        **for_each("header-row", "error", f"{reader} takes the row for an utterance"),
        **for_each("lines-glued", "error", "one utterance is lost, and its line is taken for a part of another"),
        **for_each("line-wrapped last-line-cut", "error", "the utterance keeps only a part of its line"),
        **for_each("conflicting-lines", "error", "one take's audio can be paired with another's words"),
        **for_each("duplicate-line", "warning", "the utterance may be trained on twice"),
        **for_each("crlf", "warning", "Python drops the CR, but a recipe's shell commands keep it in the last field"),
        **for_each("odd-space non-printable suspect-character", "warning", "it may become a token of its own"),
        **for_each("reserved-word", "warning", "it is trained as a word, or taken for the tokenizer's own symbol"),
        **for_each("transcript-empty", "warning", "the utterance is filtered out, or trained as silence"),
        **for_each("table-misnamed", "warning", f"{reader} does not read it"),
        **for_each("no-tables", "error", f"{reader} has nothing to read"),
        **for_each("text-holds-paths", "error", "the model learns to spell file names"),
        **for_each("segment-backwards", "error", "the segment comes out empty, or fails to load"),
        **for_each("segment-open-end", "error", "whether the segment loads depends on the installed decoder"),
    }


ON_FILTER_BANKS: Rulings = {
    **for_each("audio-rate", "note", "the loader resamples it"),
    **for_each("audio-offset", "note", "its filter banks subtract the mean of each frame, so it does no harm there"),
    **for_each("config-rate", None),
}
"""For the toolkits that resample in the loader, and compute Kaldi's filter banks with torchaudio."""


class LoaderProfile(Profile):
    """A toolkit that reads a few of the tables with Python, and decodes with torchaudio or its like."""

    used_tables: frozenset[str]
    channels: Channels = "any"
    unrepaired = frozenset({"segment-too-short", "range-malformed"})

    def required_tables(self, data: DataDir, options: CheckOptions) -> set[str]:
        return by_choice(options, "wav.scp", "text")

    def uses(self, table: str) -> bool:
        return table in self.used_tables

    def objection_to(self, audio_format: AudioFormat) -> str:
        if audio_format.holder == "archive":
            return "its audio at an offset in an archive"
        return audio_format.held_otherwise or ("no header" if audio_format.container == HEADERLESS else "")

    def ruling(self, finding: Finding, data: DataDir, options: CheckOptions) -> Ruling:
        ruling = super().ruling(finding, data, options)
        tables = finding.shared_with or [finding.table or ""]
        if ruling.severity and all(name in KNOWN and not self.uses(name) for name in tables):
            severity = "warning" if ruling.severity == "error" else ruling.severity
            return Ruling(severity, f"{self.title} does not use this table; other tools may")
        return ruling


def by_choice(options: CheckOptions, *tables: str) -> set[str]:
    """Those of some tables that --no-text and --no-wav leave required."""
    excused = {"text": options.no_text, "wav.scp": options.no_wav}
    return {name for name in tables if not excused.get(name)} | ({"feats.scp"} if options.require_feats else set())
