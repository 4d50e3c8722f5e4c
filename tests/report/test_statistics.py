"""The statistics against plain Python, on seeded corpora."""

import random
from collections import Counter
from itertools import pairwise

import pytest
from chain_support import SMALL_RUN, lengths
from report_support import report_on, write_corpus
from support import write_tables

from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.report.census import count_characters
from kaldi_doctor.tables.reader import read_table


@pytest.mark.parametrize("seed", range(6))
def test_the_histogram_and_speakers_hold_every_utterance(tmp_path, seed):
    frames = lengths(median=[40, 110, 300][seed % 3], speakers=5 + 40 * seed, seed=seed)
    report, _ = report_on(write_corpus(tmp_path / "data", frames), SMALL_RUN)
    histogram = report.histogram
    bins = list(pairwise(histogram.edges))
    assert histogram.counts == [sum(low <= n < high for n in frames.values()) for low, high in bins]
    assert sum(histogram.counts) == len(frames)
    assert histogram.too_short == [count * (high <= 102) for count, (_, high) in zip(histogram.counts, bins)]

    seconds = Counter()
    for utt, n in frames.items():
        seconds[utt.split("-")[0]] += n / 100 + 0.02
    ranked = sorted(seconds.values(), reverse=True)
    assert [seconds[speaker.name] for speaker in report.speakers.largest] == pytest.approx(ranked[:10])
    half = report.speakers.holding_half
    assert sum(ranked[: half - 1]) < sum(ranked) / 2 <= sum(ranked[:half])


@pytest.mark.parametrize(("seed", "rows", "ending"), [(0, 1, "\n"), (1, 50, "\r\n"), (2, 60_000, "\n\n")])
def test_characters_are_counted_without_ids_or_spaces(tmp_path, seed, rows, ending):
    rng = random.Random(seed)
    said = ["".join(rng.choices("abé語😀\udce9 \t", k=rng.randint(0, 40))) for _ in range(rows)]
    content = "".join(f"ID{row} {words}{ending}" for row, words in enumerate(said))
    write_tables(tmp_path, {"text": content.encode(errors="surrogateescape")})
    codes, counts, first_rows, row_lengths = count_characters(read_table(tmp_path / "text"))
    bare = ["".join(words.split()) for words in said]
    assert dict(zip(map(chr, codes), counts)) == Counter("".join(bare))
    assert first_rows.tolist() == [next(row for row, words in enumerate(bare) if chr(code) in words) for code in codes]
    assert row_lengths.tolist() == list(map(len, bare))


def test_rare_characters_and_unknown_words_are_located(tmp_path):
    frames = lengths(20_000)
    utts = list(frames)
    data = write_corpus(tmp_path / "data", frames, {utts[7]: "hello hellö", utts[-1]: "hellö h3llo"})
    report, _ = report_on(data, lang=write_tables(tmp_path / "lang", {"words.txt": ["<eps> 0", "hello 1"]}))
    found = [(rare.character, rare.count, rare.utt, rare.line, rare.before) for rare in report.alphabet.rarest]
    assert found == [("3", 1, utts[-1], len(utts), "hellö h"), ("ö", 2, utts[7], 8, "hello hell")]
    assert report.unknown_words.commonest == [("hellö", 2), ("h3llo", 1)]


@pytest.mark.parametrize("speeds", [(), ("0.9", "1.0", "1.1")])
def test_only_misfitting_transcripts_are_outliers(tmp_path, speeds):
    frames = lengths() | {"z-fast": 200, "z-letter": 80, "z-slow": 1500}
    data = write_corpus(tmp_path / "data", frames, {"z-fast": "word " * 40, "z-letter": "a", "z-slow": "yes"})
    rates = report_on(data, settings=ReadSettings(speed_perturb=speeds))[0].rates
    assert [(outlier.utt, round(outlier.rate)) for outlier in rates.fastest] == [("z-fast", 79)]
    assert [(outlier.utt, outlier.transcript) for outlier in rates.slowest] == [("z-slow", "yes")]
    assert sum(map(sum, rates.cells)) == len(frames)
