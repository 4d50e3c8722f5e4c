"""The signatures of all topics in one list."""

from kaldi_doctor.logs.phrases import rule_codes
from kaldi_doctor.logs.signatures import (
    alignment,
    archives,
    audio,
    characters,
    decoding,
    dimensions,
    egs,
    espnet,
    features,
    graphs,
    installation,
    jobs,
    knock_ons,
    lang,
    lhotse,
    machine,
    neural,
    other_trainers,
    pipes,
    rates,
    segments,
    speakers,
    tables,
    toolkits,
    training,
    wenet,
)

_TOPICS = (
    *(tables, characters, audio, pipes, rates, segments, archives, features, dimensions),
    *(lang, graphs, alignment, decoding, speakers, egs, training, other_trainers),
    *(espnet, lhotse, wenet, neural, toolkits, machine, installation, jobs, knock_ons),
)
SIGNATURES = [signature for topic in _TOPICS for signature in topic.SIGNATURES]
CAUGHT_BY = {signature.code: rule_codes(signature.caught_by)[0] for signature in SIGNATURES if signature.caught_by}
