"""Whether FunASR's encoder leaves each utterance enough frames."""

import re

import numpy as np

from kaldi_doctor.tables.arrays import Floats
from kaldi_doctor.toolkits.batching.batches import Batches
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import NOT_CHECKED
from kaldi_doctor.toolkits.batching.counting import in_some_batch
from kaldi_doctor.toolkits.batching.ctc import CONVOLUTIONS, CtcLoss, Subsampling, ctc_not_checked
from kaldi_doctor.toolkits.batching.tokens import (
    PieceModel,
    Tokenizer,
    by_characters,
    by_tokens,
    count_labels,
    read_word_pieces,
)
from kaldi_doctor.toolkits.funasr.funasr_options import FunasrOptions
from kaldi_doctor.toolkits.funasr.inputs import FunasrManifest

_INPUT_LAYERS = {**CONVOLUTIONS, "conv2d2": ((3, 2), (3, 1)), "pe": (), "pe_online": ()}
_ENCODERS = (
    "TransformerEncoder",
    "ConformerEncoder",
    "BranchformerEncoder",
    "EBranchformerEncoder",
    "SANMEncoder",
    "SANMEncoderChunkOpt",
    "SenseVoiceEncoderSmall",
)
_CHARACTERS, _PIECES = "CharTokenizer", "SentencepiecesTokenizer"
_SPELLED_OUT = re.compile(r"[\u4e00-\u9fa5A-Za-z0-9]")
_UNKNOWN = ["<unk>"]


class EncoderCheck:
    """It checks nothing unless an encoder is named. What it cannot check, it notes once."""

    def __init__(self, options: FunasrOptions, builder: ForecastBuilder) -> None:
        self._builder, self._zeroed = builder, options.ignore_nan_grad
        self._weight = options.ctc_weight if options.ctc_weight is not None else 1 if options.sense_voice else 0.5
        self._subsampling = self._subsampling_of(options) if options.encoder or options.input_layer else None
        self._tokenize = _tokenizer(options, builder) if self._subsampling and self._weight else None

    def _subsampling_of(self, options: FunasrOptions) -> Subsampling | None:
        layer = "pe" if options.encoder == "SenseVoiceEncoderSmall" else options.input_layer or "conv2d"
        if options.encoder in (*_ENCODERS, None) and layer in _INPUT_LAYERS:
            return Subsampling(layer, _INPUT_LAYERS[layer])
        if self._weight:
            self._builder.add(ctc_not_checked(f"the subsampling of {options.encoder or layer}"))
        return None

    def check(self, manifest: FunasrManifest, frames: Floats, batches: Batches) -> None:
        if not (subsampling := self._subsampling):
            return
        hint = "train with `++dataset_conf.min_source_length=20` or more"
        self._builder.add_fatal(subsampling.too_short(frames, batches, manifest.examples, hint))
        if self._tokenize:
            trained, needed = in_some_batch([batches], len(frames)), np.zeros(len(frames), np.int64)
            needed[trained] = count_labels(manifest.targets(trained), self._tokenize).ctc_frames
            loss = CtcLoss(subsampling, self._weight, self._zeroed)
            available = subsampling.frames_in_batches(frames, batches)
            self._builder.add(loss.too_few_frames(manifest.examples, trained, available, needed))


def _tokenizer(options: FunasrOptions, builder: ForecastBuilder) -> Tokenizer | None:
    named = {"char": _CHARACTERS, "bpe": _PIECES, None: options.tokenizer}[options.token_type]
    kind = named or (_PIECES if options.bpemodel else _CHARACTERS)
    if kind == _PIECES and options.bpemodel:
        return PieceModel(options.bpemodel).labels
    if kind == _PIECES:
        message = "the frames were not compared with the CTC labels, because no sentencepiece model is named"
        builder.add(NOT_CHECKED.finding(message, hint="give it with --bpemodel"))
        return None
    if kind != _CHARACTERS:
        builder.add(ctc_not_checked(f"the tokenizer {kind}"))
        return None
    if not options.seg_dict:
        builder.assume(
            "each character but a space is a CTC label; if the recipe has a seg_dict, give it with --seg-dict"
        )
        return by_characters(space=None)
    pieces = read_word_pieces(options.seg_dict, builder)

    def of_unlisted(word: str) -> list[str]:
        if not _SPELLED_OUT.match(word):
            return _UNKNOWN
        return [piece for letter in word for piece in pieces.get(letter, _UNKNOWN)]

    def split(text: str) -> list[str]:
        return [piece for word in text.strip().lower().split(" ") for piece in pieces.get(word) or of_unlisted(word)]

    return by_tokens(lambda texts: list(map(split, texts)))
