"""Transcripts against the length of their audio, and utterances against each other."""

import pytest
from content_support import SCRIPTS, found, named, speech, write_speech

from kaldi_doctor.checks.content.speaking_rate import spoken_sizes
from kaldi_doctor.tables.column import Column


@pytest.mark.parametrize("script", SCRIPTS)
def test_misfits_are_named_in_any_script(script):
    corpus = speech(script=script)
    assert named(write_speech("healthy", corpus)) == {}
    by_length = sorted(corpus.values(), key=lambda each: len(each[0]))
    corpus |= {"s00-fast": (by_length[-1][0], 1.0), "s00-slow": (by_length[0][0], 15.0)}
    assert named(write_speech("data", corpus)) == {"transcript-misfit": {"s00-fast", "s00-slow"}}


def test_scripts_numerals_and_tags_make_no_misfits():
    corpus = speech(1000) | speech(200, "devanagari", name="h{speaker}-{number}")
    corpus |= {"s00-music": ("[music]", 25), "s00-number": ("1984 2021 1776 1066", 7), "s00-tags": ("<unk> " * 9, 0.6)}
    assert named(write_speech("data", corpus)) == {}


def test_recordings_of_one_length_make_no_misfits():
    corpus = {f"s{number % 2}-{number}": ("go", 4) for number in range(50)} | {"s0-x": ("turn the light off", 4)}
    assert named(write_speech("data", corpus)) == {}


def test_a_small_corpus_is_not_judged():
    corpus = speech(8, name="s{number}-1") | {"s0-2": ("yes", 700)}
    assert named(write_speech("data", corpus)) == {}


def test_a_misfit_that_cannot_be_aligned_is_folded():
    folder = write_speech("data", speech() | {"s00-x": ("word " * 90, 1)})
    causes = {each.code: each.caused_by and each.caused_by.code for each in found(folder, level="headers")}
    assert causes == {"too-many-words": None, "transcript-misfit": "too-many-words"}


def test_only_single_long_utterances_are_named():
    lecture = ("spoke " * 800, 300)
    assert named(write_speech("one", speech() | {"s00-x": lecture})) == {"utterance-very-long": {"s00-x"}}
    assert named(write_speech("many", speech() | {f"s00-x{number}": lecture for number in range(30)})) == {}


def test_spoken_sizes():
    transcripts = ["it's so", "", "да, 12", "你好。", "[noise] a <unk>", "𠮷"]
    assert spoken_sizes(Column.of(transcripts)).tolist() == [5, 0, 10, 6, 1, 3]
