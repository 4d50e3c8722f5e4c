"""The cuts that lhotse's sampler is given, and the check of the audio behind them."""

from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, flags_at
from kaldi_doctor.toolkits.batching.audio_files import AudioFiles
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import AUDIO_UNUSABLE, NOT_CHECKED
from kaldi_doctor.toolkits.batching.examples import Examples


class Cuts(NamedTuple):
    examples: Examples
    durations: Floats
    kept: Flags


def report_unusable_audio(
    examples: Examples, audio: AudioFiles, cut_rows: Ints, file_rows: Ints, builder: ForecastBuilder
) -> None:
    """Cut `cut_rows[i]` needs file `file_rows[i]`."""
    wanted = flags_at(file_rows, len(audio.paths))
    for files, message, hint in audio.faults(wanted):
        cuts = np.unique(cut_rows[files[file_rows]])
        if audio.missing[wanted].all():
            builder.add(nothing_found(examples, cuts, message))
        else:
            effect = "lhotse raises an exception when it loads such a cut"
            builder.add_fatal(examples.finding(AUDIO_UNUSABLE, cuts, message, hint=hint, effect=effect))


def nothing_found(examples: Examples, cuts: Ints, missing: str) -> Finding:
    """The sampler opens no file, so the cuts may well be examined on another machine than the one that trains."""
    return NOT_CHECKED.finding(
        f"none of the files that the cuts load is here, so only the sampler is forecast: {missing}",
        file=examples.file,
        count=len(cuts),
        severity="warning",
        effect="training fails at the first batch unless it runs where the files are",
        hint="run this in the directory where training runs, or give `--level tables`",
    )
