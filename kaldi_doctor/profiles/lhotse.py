"""lhotse, as `lhotse kaldi import` reads a directory."""

from pathlib import Path

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.media.audio.formats import AudioFormat
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.loaders import LoaderProfile, by_choice, on_audio, on_tables
from kaldi_doctor.profiles.profile import Ruling, Rulings, for_each
from kaldi_doctor.tables.datadir import DataDir

_RULINGS: Rulings = {
    **on_tables("the import"),
    **on_audio("the import stops or drops the recording; with reco2dur, loading the cut fails later"),
    **for_each("audio-rate", "error", "the import declares one rate for all, so loading this audio fails"),
    **for_each("audio-channels", "error", "the import warns, and drops the recording"),
    ("audio-channels", "harmless"): Ruling(
        "warning", "the import declares one, but all load, so OnTheFlyFeatures raises"
    ),
    **for_each("reco2dur-stale", "error", "the import trusts it, so loading fails or cuts the audio"),
    **for_each("segment-open-end config-rate", None),
}


class Lhotse(LoaderProfile):
    name = "lhotse"
    title = "lhotse"
    accepted_audio = "a form that lhotse imports"
    rulings = _RULINGS
    used_tables = frozenset({"wav.scp", "segments", "text", "utt2spk", "spk2gender", "utt2lang", "reco2dur"})
    unrepaired = LoaderProfile.unrepaired | {"segment-open-end"}
    declares_mono = True
    _measures_pipes = True

    def _adapt_to(self, directory: Path) -> None:
        self._measures_pipes = not (directory / "reco2dur").exists()
        self.channels = "mono in pipes" if self._measures_pipes else "any"

    def required_tables(self, data: DataDir, options: CheckOptions) -> set[str]:
        """Without segments, it is utt2spk that makes the supervisions. The import passes over text if there is none."""
        needs_speakers = "text" in data.names and not data.segmented
        return by_choice(options, "wav.scp", *(["utt2spk"] if needs_speakers else []))

    def objection_to(self, audio_format: AudioFormat) -> str:
        """The import measures a pipe with Kaldi's reader."""
        is_kaldis = audio_format.holder == "pipe" and self._measures_pipes
        return audio_format.unlike_plain_wav if is_kaldis else super().objection_to(audio_format)

    def ruling(self, finding: Finding, data: DataDir, options: CheckOptions) -> Ruling:
        if finding.code == "transcript-empty" and not data.segmented:
            return Ruling("error", "without segments, the import raises ValueError at such a line")
        if (finding.code, finding.table) == ("bad-value", "spk2gender"):
            return Ruling(None)
        if finding.code == "table-missing" and finding.table == "utt2spk":
            return Ruling("error", "the import makes no supervisions, so the transcripts are lost without a message")
        if finding.code == "ids-unused" and not _miscounts(set(finding.shared_with), data):
            return Ruling("warning", "the import makes no supervision of those lines")
        return super().ruling(finding, data, options)


def _miscounts(with_surplus: set[str], data: DataDir) -> bool:
    """The import asserts that wav.scp is as long as reco2dur and, without segments, as utt2spk."""
    if not data.segmented:
        return not with_surplus.isdisjoint(("wav.scp", "reco2dur"))
    return "reco2dur" in data.names and len(with_surplus & {"wav.scp", "reco2dur"}) == 1


LHOTSE = Lhotse()
