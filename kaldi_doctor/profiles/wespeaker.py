"""WeSpeaker, whose tools/make_raw_list.py turns wav.scp and utt2spk into the raw.list that it trains from."""

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.loaders import ON_FILTER_BANKS, LoaderProfile, by_choice, on_audio, on_tables
from kaldi_doctor.profiles.profile import Ruling, Rulings, for_each
from kaldi_doctor.tables.datadir import DataDir

_RULINGS: Rulings = {
    **on_tables("make_raw_list.py"),
    **on_audio("the loader warns 'Failed to read' and skips the utterance"),
    **ON_FILTER_BANKS,
    **for_each("single-speaker", "warning", "there are no speakers to tell apart"),
}
_SPEAKERLESS = ("musan", "rirs", "noise")
"""The folders for augmentation, which hold only wav.scp."""


class Wespeaker(LoaderProfile):
    name = "wespeaker"
    title = "WeSpeaker"
    accepted_audio = "a form that WeSpeaker loads"
    rulings = _RULINGS
    used_tables = frozenset({"wav.scp", "utt2spk", "segments"})
    takes_segments = False

    def required_tables(self, data: DataDir, options: CheckOptions) -> set[str]:
        is_speech = not any(word in data.path.resolve().name.lower() for word in _SPEAKERLESS)
        return by_choice(options, "wav.scp", *(["utt2spk"] if is_speech else []))

    def ruling(self, finding: Finding, data: DataDir, options: CheckOptions) -> Ruling:
        if (finding.code, finding.table) in (("ids-unused", "wav.scp"), ("ids-missing", "utt2spk")):
            return Ruling("warning", "make_raw_list.py follows utt2spk, so that audio is not trained on")
        return super().ruling(finding, data, options)


WESPEAKER = Wespeaker()
