"""Kaldi, as its recipes use a data directory."""

from collections.abc import Iterable
from dataclasses import replace

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.media.audio.formats import AudioFormat
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.profile import ALIKE_FOR_ALL, ANY_RULE, Profile, Ruling, Rulings
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import holds_paths

_RULINGS: Rulings = {
    **ALIKE_FOR_ALL,
    (ANY_RULE, "side-table"): Ruling(
        "warning", "Kaldi does not check this table, but whatever reads it may stop or misread it"
    ),
    (ANY_RULE, "has-features"): Ruling(
        "warning", "the features exist and can be trained on, but cannot be extracted again or speed-perturbed"
    ),
    ("segment-too-short", "has-features"): Ruling(
        "warning", "they have features now, but extracting features again would skip them"
    ),
    ("audio-channels", "no-segments"): Ruling("warning", "compute-mfcc-feats warns and uses only the first channel"),
    ("audio-offset", None): Ruling("note", "it does no harm where features subtract each frame's mean"),
    ("oov-words", "few"): Ruling("note"),
    ("oov-words", "most"): Ruling("error"),
    ("features-stale", "all-shorter"): Ruling("warning"),
    ("utt2num-frames-stale", "no-features"): Ruling("warning"),
    ("cmvn-stale", "surplus"): Ruling("note", "harmless if the directory is a subset of the one they were computed on"),
}
_FOR_OTHERS = "ESPnet, WeNet, FunASR, WeSpeaker or lhotse"
_NEEDLESS_FOR = {
    **dict.fromkeys(("audio-format", "audio-channels", "segment-too-short"), _FOR_OTHERS),
    "audio-rate": "ESPnet, WeNet, FunASR or WeSpeaker",
    "audio-packed": "ESPnet",
    "speaker-order": "WeNet, FunASR, WeSpeaker or lhotse",
    "utt2spk": "WeNet or FunASR",
    "spk2utt": "WeNet, FunASR, WeSpeaker or lhotse",
    "text": "WeSpeaker or lhotse",
}
"""By rule, or by missing table: the toolkits that do not mind what is an error for Kaldi."""
_UNDER_NON_PRINT = {"not-utf8": Ruling("warning"), "non-printable": Ruling(None), "suspect-character": Ruling(None)}
_UNDER_NO_SPK_SORT = {"speaker-order": Ruling(None), "uneven-spacing": Ruling(None)}


class Kaldi(Profile):
    name = "kaldi"
    title = "Kaldi"
    accepted_audio = "the 16-bit PCM WAV that Kaldi reads"
    rulings = _RULINGS

    def required_tables(self, data: DataDir, options: CheckOptions) -> set[str]:
        wanted = {
            "utt2spk": True,
            "spk2utt": True,
            "text": not options.no_text,
            "wav.scp": "images.scp" not in data.names and (data.segmented or not options.no_wav),
            "feats.scp": options.require_feats,
        }
        return {name for name, is_required in wanted.items() if is_required}

    def objection_to(self, audio_format: AudioFormat) -> str:
        return audio_format.held_otherwise or audio_format.unlike_plain_wav

    def ruling(self, finding: Finding, data: DataDir, options: CheckOptions) -> Ruling:
        if options.non_print and finding.code in _UNDER_NON_PRINT:
            return _UNDER_NON_PRINT[finding.code]
        if options.non_print and finding.code == "odd-space" and finding.caused_by:
            return Ruling(None)  # validate_text.pl looks for these spaces only in UTF-8
        if options.no_spk_sort and finding.code in _UNDER_NO_SPK_SORT:
            return _UNDER_NO_SPK_SORT[finding.code]
        if (finding.code, finding.circumstance) == ("crlf", "line-ends") and _is_read_by_programs(finding.table or ""):
            return Ruling("warning", "Kaldi's programs trim the CR, but scripts that add to these lines break them")
        return super().ruling(finding, data, options)

    def judge(self, findings: Iterable[Finding], data: DataDir, options: CheckOptions) -> list[Finding]:
        judged = super().judge(findings, data, options)
        return list(map(_naming_other_toolkits, judged)) if self.basis.kind == "assumed" else judged


def _naming_other_toolkits(finding: Finding) -> Finding:
    others = _NEEDLESS_FOR.get((finding.table or "") if finding.code == "table-missing" else finding.code)
    if not others or finding.severity != "error":
        return finding
    hint = finding.next_step
    why = "where most formats are no fault" if finding.code == "audio-format" else "where this is no fault"
    text = f"pass --toolkit if the directory is for {others}, {why}; for Kaldi, {hint.text}"
    return replace(finding, next_step=Hint(text, *hint.commands))


def _is_read_by_programs(table: str) -> bool:
    return holds_paths(table) or table == "spk2utt"


def as_warning(ruling: Ruling) -> Ruling:
    """For the stand-ins, which stop only where Kaldi's scripts do, and print no notes on the tables."""
    return ruling._replace(severity="warning" if ruling.severity in ("error", "warning") else None)


KALDI = Kaldi()
