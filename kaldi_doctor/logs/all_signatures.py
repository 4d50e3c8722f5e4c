"""The signatures of all topics in one list."""

from kaldi_doctor.logs.signatures import (
    alignment,
    audio,
    egs,
    espnet,
    features,
    jobs,
    lang,
    lhotse,
    segments,
    tables,
    toolkits,
    training,
)

_TOPICS = (tables, audio, segments, features, lang, alignment, egs, training, espnet, lhotse, toolkits, jobs)
SIGNATURES = [signature for topic in _TOPICS for signature in topic.SIGNATURES]
CAUGHT_BY = {signature.code: signature.caught_by for signature in SIGNATURES if signature.caught_by}
