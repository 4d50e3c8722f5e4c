"""A faulty directory for each of the rules on transcripts, lengths and leaks between sets."""

from cases_support import CHECK, FILTER, FRAMES, UTTS, audio, case, features, healthy, scp, tables, text
from content_support import scrambled, shifted, speech, write_speech
from media_support import matrix, noise, wav_bytes
from support import speaker_tables, write_tables

SENTENCE = "seven long words make quite a sentence"


def in_test(utt, words, entry):
    lines = {"text": [f"{utt} {words}"], "wav.scp": [f"{utt} {entry}"]}
    return lambda: write_tables("test", speaker_tables([utt]) | lines)


def spoken(code, make_corpus, offers=FILTER):
    """A case with enough utterances to show what is usual."""
    return case(code, tables(wav_scp=None), lambda: write_speech("data", make_corpus()), offers=offers)


CASES = [
    spoken("transcripts-shifted", lambda: shifted(speech(), 100, 200, 1)),
    spoken("transcripts-unrelated", lambda: scrambled(speech()), offers=None),
    spoken("transcript-misfit", lambda: speech() | {"s00-x": ("yes", 20)}),
    spoken("utterance-very-long", lambda: speech() | {"s00-x": ("spoke " * 800, 300)}),
    case("unicode-forms-mixed", text("caf\u00e9 cafe\u0301"), offers="perl"),
    case("letter-variants", text("ｄ"), offers=FILTER),
    case("look-alike-letters", text("w\u043eman"), offers=FILTER),
    case("text-garbled", text("cafÃ©"), offers=FILTER),
    case("html-entities", text("d &amp; e"), offers=FILTER),
    spoken("stray-characters", lambda: speech() | {"s00-x": ("five ★", 1)}),
    case("reserved-word", text("<s> d"), offers="perl"),
    case("epsilon-word", text("<eps>")),
    case("transcript-empty", text(""), offers=FILTER),
    case("too-many-words", text("d " * 99), offers=FILTER),
    case("short-for-chunks", audio(wav_bytes(noise(8000))), offers=CHECK),
    case(
        "shared-utterances",
        lambda: healthy("test"),
        lambda: write_tables("test", speaker_tables(UTTS[:1])),
        arguments="test",
        offers=FILTER,
    ),
    case("shared-audio", in_test("cy-1", "x", "wav/ann-1.wav"), arguments="test", offers=FILTER),
    case("shared-audio", in_test("cy-1", "x", "cat <wav/ann-1.wav | cat |"), arguments="test", offers=FILTER),
    case("shared-sentences", text(SENTENCE), in_test("cy-1", SENTENCE, "x.wav"), arguments="test", offers=FILTER),
    case("shared-speakers", in_test("ann-3", "x", "x.wav"), arguments="test", offers=FILTER),
    case("rates-differ", lambda: healthy("test", 8000), arguments="test", offers="utils/data/resample_data_dir.sh"),
    case(
        "dimensions-differ",
        features(),
        lambda: write_tables(healthy("test"), {"feats.scp": scp("test.ark", [matrix(count, 7) for count in FRAMES])}),
        arguments="test",
    ),
]
