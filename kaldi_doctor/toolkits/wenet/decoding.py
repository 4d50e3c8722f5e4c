"""What WeNet's decoder makes of the audio that each line names."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.wording import counted
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, flags_at
from kaldi_doctor.toolkits.batching.audio_files import AudioFiles
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import AUDIO_UNUSABLE
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.utterance_seconds import completed
from kaldi_doctor.toolkits.wenet.wenet_options import WenetOptions

SKIPPED = "WeNet logs a warning and skips them"
_REAL_TIMES = "give each segment a start and an end within its recording"


class WenetList(NamedTuple):
    """One item for each line of data.list."""

    examples: Examples
    transcripts: Iterable[str]
    loaded: Flags
    """Whether the line can be parsed and its audio decoded."""
    samples: Floats
    rate: Ints
    not_json: Flags
    """The worker that comes to such a line ends its epoch there."""


class ListedAudio(NamedTuple):
    examples: Examples
    usable: Flags
    audio: AudioFiles
    files: Ints
    """The place of each line's file in `audio`."""
    starts: Floats
    """This and `ends` are NaN for a whole file."""
    ends: Floats
    stated_seconds: Callable[[], Floats]
    """Of the whole file."""


def decoded(
    lines: ListedAudio, source: Path, options: WenetOptions, builder: ForecastBuilder
) -> tuple[Flags, Floats, Ints]:
    """For each line: whether its audio is loaded, its samples and their rate."""
    examples, audio, files, loaded = lines.examples, lines.audio, lines.files, lines.usable.copy()
    for faulty, message, hint in audio.faults(flags_at(files[loaded], len(audio.paths))):
        builder.add(examples.finding(AUDIO_UNUSABLE, loaded & faulty[files], message, hint=hint, effect=SKIPPED))
        loaded &= ~faulty[files]
    rate = np.where(audio.rate[files] > 0, audio.rate[files], options.resample_rate)
    first, last = np.trunc(lines.starts * rate), np.trunc(lines.ends * rate)
    if (impossible := loaded & ~np.isnan(first) & ((first < 0) | np.isnan(last))).any():
        message = f"{counted(int(impossible.sum()), 'segment')} with a start below 0 or with no end"
        builder.add(examples.finding(AUDIO_UNUSABLE, impossible, message, hint=_REAL_TIMES, effect=SKIPPED))
        loaded &= ~impossible
    if (backwards := loaded & (last < first)).any():
        message = f"{counted(int(backwards.sum()), 'segment')} with an end, such as -1, that is before the start"
        effect = "torchaudio's soundfile backend reads to the end of the file, as forecast here; others may fail"
        builder.add(
            examples.finding(AUDIO_UNUSABLE, backwards, message, hint=_REAL_TIMES, effect=effect, severity="warning")
        )
    first, last = np.nan_to_num(first), np.where(last >= first, last, np.nan)
    seconds = (np.fmin(last, np.rint(audio.seconds[files] * rate)) - first) / rate
    samples = np.rint(rate * completed(seconds, loaded, lambda: lines.stated_seconds() - first / rate, source, builder))
    channels = audio.channels[files]
    if (narrow := loaded & (channels > 0) & (channels <= options.channel)).any():
        message = f"{counted(int(narrow.sum()), 'utterance')} without the channel {options.channel}, counting from 0"
        hint = "set dataset_conf.singal_channel_conf.channel to 0"
        builder.add_fatal(
            examples.finding(AUDIO_UNUSABLE, narrow, message, hint=hint, effect="WeNet raises AssertionError")
        )
    return loaded, np.where(loaded, samples, 0), rate
