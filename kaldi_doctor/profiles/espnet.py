"""ESPnet. Its recipes pass every directory through Kaldi's validator, and load the audio with soundfile.

A directory under data/ is decoded and resampled by stage 3. The result is a dump, which the loader reads as it is.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.media.audio.formats import CUT_BY_LIBSNDFILE, AudioFormat
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.evidence import espnet_task, first_words
from kaldi_doctor.profiles.kaldi import Kaldi
from kaldi_doctor.profiles.loaders import LoaderProfile, on_audio
from kaldi_doctor.profiles.profile import Ruling, Rulings, for_each
from kaldi_doctor.tables.datadir import DataDir

_OF_DATA: Rulings = {
    **{key: ruling for key, ruling in Kaldi.rulings.items() if key[0] not in ("audio-channels", "audio-offset")},
    **on_audio("format_wav_scp.py stops in stage 3"),
    **for_each("audio-rate", "note", "stage 3 resamples it to --fs"),
    **for_each("audio-channels", "error", "stage 3 keeps the channels, and training stops when it pads such a batch"),
    **for_each("non-printable", "warning", "asr.sh lets it pass, and it may become a token of its own"),
    **for_each("transcript-empty", "warning", "stage 4 drops the utterance from the training and validation sets"),
    **for_each("archive-cut-short range-outside matrix-empty feature-dims", "error", "loading or batching raises"),
    **for_each("segment-open-end", "error", "validate_data_dir.sh stops"),
    **for_each("segment-decimal-comma segment-bad-time", "error", "format_wav_scp.py stops in stage 3"),
    **for_each("single-speaker config-rate split-stale", None),
}
_OF_DUMPS: Rulings = {
    **_OF_DATA,
    **on_audio("the loader raises, and training stops"),
    **for_each("entry-unsupported", "error", "the loader raises, and training stops"),
    **for_each("audio-rate", "error", "the loader raises at a second rate, and training stops"),
    **for_each("audio-channels", "error", "training stops when it pads such audio into a batch with the others"),
}
REFERENCES = re.compile(r"(spk|noise|dereverb)\d+\.scp")
"""The separate sources of each mixture."""
_TARGETS = re.compile(rf"{REFERENCES.pattern}|text_spk\d+")
_OWN_TABLES = re.compile(rf"utt2num_samples|utt2category|feats_dim|.+_shape|{_TARGETS.pattern}")
_TRANSCRIBED_TASKS = ("asr", "asr2", "tts", "st", "slu", "s2t")
_WITHOUT_TEXT = ("spk1.scp", "rttm", "text_spk1")
"""What the directories of enhancement, diarization and several speakers have in place of text."""


class Espnet(Kaldi):
    name = "espnet"
    title = "ESPnet"
    accepted_audio = "a form that ESPnet loads"
    rulings = _OF_DATA
    channels = "alike"
    unrepaired = LoaderProfile.unrepaired | {"offset-wrong"}  # kaldiio also loads NumPy arrays, which are not read here
    _feats_type = ""
    """Empty outside a dump."""
    _audio_format = ""
    _task = ""

    def _adapt_to(self, directory: Path) -> None:
        self._task = espnet_task(directory)
        self.selecting_tables = tuple(sorted(filter(_TARGETS.fullmatch, (file.name for file in directory.glob("*")))))
        if (directory / "feats_type").exists():
            self._feats_type = first_words(directory / "feats_type") or "raw"
            self._audio_format = first_words(directory / "audio_format")
            self.rulings, self.takes_pipes, self.takes_segments = _OF_DUMPS, False, not self._is_raw_dump
            self.accepted_audio = "a form that ESPnet loads from this dump"
            self.loads_as_it_is = True
            if directory.resolve().parent.name == "org":  # the input of stage 4, which filters by length
                self.required_measures = ("utt2num_samples",) if self._is_raw_dump else ("feats_shape",)

    @property
    def _is_raw_dump(self) -> bool:
        return self._feats_type.startswith("raw")

    def open(self, directory: str | PathLike[str], extra_tables: Iterable[str] = ()) -> DataDir:
        """Each task has tables of its own, such as durations and label."""
        data = super().open(directory, extra_tables)
        data.include_tables_of_utterances()
        return data

    def uses(self, table: str) -> bool:
        return not self._feats_type or table != ("feats.scp" if self._is_raw_dump else "wav.scp")

    def required_tables(self, data: DataDir, options: CheckOptions) -> set[str]:
        required = super().required_tables(data, options)
        if self._task not in ("", *_TRANSCRIBED_TASKS) or any(name in data.files for name in _WITHOUT_TEXT):
            required.discard("text")
        if self._feats_type and not self._is_raw_dump:
            required = required - {"wav.scp"} | {"feats.scp"}
        return required

    def objection_to(self, audio_format: AudioFormat) -> str:
        if audio_format.quirk == CUT_BY_LIBSNDFILE:
            return f"MP3 data with {CUT_BY_LIBSNDFILE}, so that soundfile decodes only its start"
        if audio_format.container and not audio_format.suits_libsndfile:
            return f"{audio_format.container} data, which soundfile does not decode"
        in_archive = audio_format.holder in ("archive", "packed")
        if not self._feats_type:
            return "its audio in an archive, which only a dump may have" if in_archive else ""
        if not self._audio_format or not audio_format.container or audio_format.holder == "pipe":
            return ""  # enh.sh writes no audio_format
        stated = f"but audio_format is {quoted(self._audio_format)}"
        if in_archive != ("ark" in self._audio_format):
            return f"{'an entry of an archive' if in_archive else 'a plain file'}, {stated}"
        is_stray = audio_format.holder == "columns" and "multi" not in self._audio_format
        return f"{audio_format.held_otherwise}, {stated}" if is_stray else ""

    def ruling(self, finding: Finding, data: DataDir, options: CheckOptions) -> Ruling:
        is_own = any(_OWN_TABLES.fullmatch(name) for name in finding.shared_with or [finding.table or ""])
        if is_own and finding.circumstance == "side-table":
            if finding.code.startswith("ids-"):
                return Ruling("error", "ESPnet's samplers or its loader raise, or stage 4 drops those utterances")
            finding = replace(finding, circumstance=None)
        return super().ruling(finding, data, options)


ESPNET = Espnet()
