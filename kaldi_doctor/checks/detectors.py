"""Every detector of a data directory. Findings keep this order, which puts causes before their effects."""

from kaldi_doctor.checks.content import (
    long_utterances,
    short_utterances,
    sound,
    sound_quality,
    transcript_fit,
    transcript_length,
    transcripts,
)
from kaldi_doctor.checks.content.spelling import spellings
from kaldi_doctor.checks.damage import lines
from kaldi_doctor.checks.detector import Detector
from kaldi_doctor.checks.lang import unknown_words
from kaldi_doctor.checks.media import (
    audio,
    feature_config,
    feature_lengths,
    features,
    matrices,
    measures,
    missing_cmvn,
    segments,
    source_audio,
    stale_caches,
    unopened,
)
from kaldi_doctor.checks.scoring import faults as scoring
from kaldi_doctor.checks.tables import (
    coverage,
    entries,
    layout,
    order,
    presence,
    segment_times,
    speakers,
    splits,
    toolkit_needs,
    training_lists,
    unfinished,
    values,
)

DETECTORS: list[Detector] = [
    unfinished.DETECTOR,
    presence.DETECTOR,
    lines.DETECTOR,
    layout.DETECTOR,
    spellings.DETECTOR,
    values.DETECTOR,
    values.FRAME_SHIFT_DETECTOR,
    order.DETECTOR,
    speakers.DETECTOR,
    speakers.SPK2UTT_DETECTOR,
    transcripts.DETECTOR,
    unknown_words.DETECTOR,
    segment_times.DETECTOR,
    splits.DETECTOR,
    coverage.DETECTOR,
    entries.DETECTOR,
    toolkit_needs.DETECTOR,
    training_lists.DETECTOR,
    unopened.DETECTOR,
    audio.DETECTOR,
    segments.DETECTOR,
    sound.DETECTOR,
    sound_quality.DETECTOR,
    matrices.DETECTOR,
    features.DETECTOR,
    feature_config.DETECTOR,
    missing_cmvn.DETECTOR,
    feature_lengths.DETECTOR,
    stale_caches.DETECTOR,
    measures.DETECTOR,
    source_audio.DETECTOR,
    transcript_length.DETECTOR,
    transcript_fit.DETECTOR,
    long_utterances.DETECTOR,
    short_utterances.DETECTOR,
    scoring.DETECTOR,
]
