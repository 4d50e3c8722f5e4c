"""How the lengths of the utterances suit chain training, where no options of a run are known."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, duration
from kaldi_doctor.lengths.offers import doctor_command

SHORT_FOR_CHUNKS = Rule(
    "short-for-chunks",
    "note",
    "Utterances are shorter than the chunk widths that chain recipes use.",
    effect="chain training makes no egs from an utterance shorter than its narrowest chunk",
    advice="give check your train.py options for an exact forecast",
)

# The two commonest settings in Kaldi's recipes, and the frames that each needs once rounded up to a multiple of 3.
_USUAL_WIDTHS = {"150": 150, "140,100,160": 102}


def check_usual_widths(subject: Subject) -> Iterator[Finding]:
    measured = subject.measured
    lengths = measured.lengths
    known = lengths.frames >= 0
    shorts = {widths: known & (lengths.frames < fewest) for widths, fewest in _USUAL_WIDTHS.items()}
    if not shorts["150"].any():
        return
    parts = [
        f"{counted(int(short.sum()), 'utterance')} ({short.sum() / known.sum():.0%}, "
        f"{duration(float(np.nansum(lengths.durations[short])))}) too short for chunk width {widths}"
        for widths, short in shorts.items()
    ]
    options = subject.options
    flags = {"--no-text": options.no_text, "--no-wav": options.no_wav}
    given = [flag for flag, is_given in flags.items() if is_given]
    forecast = doctor_command(measured, "check", *given, "--egs.chunk-width", "140,100,160", at_least="tables")
    yield SHORT_FOR_CHUNKS.finding(
        "; ".join(parts),
        file=measured.data.path,
        ids=lengths.utts.take(shorts["150"]),
        space="utterance",
        hint=Hint("forecast the run, with your own options of train.py in place of this one", forecast),
    )


DETECTOR = DirectoryDetector((SHORT_FOR_CHUNKS,), "tables", check_usual_widths)
