"""What the page says, that users' text stays text, and that it stays small."""

import re

import numpy as np
import pytest
from chain_support import SMALL_RUN, lengths
from report_support import DOOMED_RUN, MARKUP, report_on, write_corpus, write_corpus_with_markup
from support import speaker_tables, write_tables

from kaldi_doctor.render.html.run_charts import MOST_COLUMNS, weakest_of_groups


def test_a_healthy_run_has_every_chart(tmp_path):
    report, page = report_on(write_corpus(tmp_path / "data"), SMALL_RUN)
    assert report.ok and "The run can finish once" in page.text
    assert {"findings", "lengths", "hours", "egs", "speakers", "rates", "alphabet", "words"} <= set(page.sections)
    for number, archive in enumerate(report.forecast.archives, 1):
        assert f"archive {number}: {archive.egs:,} egs, {archive.minibatches} minibatches" in page.text


def test_a_doomed_run_leads_with_its_failure_and_cure(tmp_path):
    data = write_corpus(tmp_path / "data", transcripts={"zz-1": "stray"})
    report, page = report_on(data, DOOMED_RUN)
    assert page.all("header") == [{"class": "error"}] and page.sections[:3] == ["first", "directories", "findings"]
    order = ["The run will fail at train", "Mend the error", "Add this to", "training-without-minibatch"]
    assert sorted(order, key=page.text.index) == order
    assert " ".join(report.forecast.advice[0].args) in page.text
    starved = [archive for archive in report.forecast.archives if not archive.minibatches]
    assert len([dot for dot in page.all("circle") if dot["class"] == "fails"]) == len(starved) > 0


def test_a_finding_quotes_its_line_unless_that_is_innocent(tmp_path):
    text = "a-1 fine\n\na-3 innocent\na-4 guilty\r\n"
    data = write_tables(tmp_path / "data", speaker_tables(["a-1", "a-2", "a-3", "a-4"]) | {"text": text})
    _, page = report_on(data)
    assert "ids-missing" in page.text and "4 a-4 guilty\\r" in page.text
    assert "innocent" not in page.text


def test_an_odd_space_after_an_id_is_quoted_as_it_is_saved(tmp_path):
    data = write_tables(tmp_path / "data", speaker_tables(["a-1"]) | {"text": "a-1\N{NO-BREAK SPACE}yes\tno\n"})
    assert "1 a-1\\xa0yes \\tno" in report_on(data)[1].text


def test_ids_transcripts_and_paths_stay_text(tmp_path):
    _, page = report_on(write_corpus_with_markup(tmp_path), SMALL_RUN, lang=tmp_path / "lang")
    source = page.path.read_text()
    assert not page.all("img") and not page.all("s") and "<b>'" not in source and "\x1b" not in source
    assert "<b>'data\"" in page.text and "\\x1b" in page.text
    for section in ("findings", "speakers", "rates", "words"):
        assert "&lt;img/src" in source.partition(f'<section id="{section}">')[2].partition("</section>")[0]
    assert MARKUP in page.text


def test_the_page_loads_nothing(tmp_path):
    _, page = report_on(write_corpus(tmp_path / "data"), DOOMED_RUN)
    links = [value for _, attributes in page.elements for name, value in attributes.items() if name in ("src", "href")]
    targets = {f"#{attributes['id']}" for _, attributes in page.elements if "id" in attributes}
    assert {"#findings", "#rates"} < set(links) <= targets
    assert not re.search(r"<script|url\(|@import|://", page.path.read_text())


@pytest.mark.parametrize(
    ("tables", "said"),
    [
        ({"README": "no tables"}, "nothing to chart"),
        ({"utt2spk": b"\0\1\2", "text": b"\xff\xfea\0"}, "to mend"),
        (speaker_tables(["a-1"]) | {"text": b"a-1 caf\xe9\n"}, "No length is known"),
        (speaker_tables(["a-1"]) | {"text": "a-1\n", "utt2num_frames": "a-1 0\n"}, "transcript-empty"),
        (speaker_tables(["a-1", "a-2"]) | {"text": "a-1 x\na-2 y", "utt2dur": "a-1 1e300\na-2 1e-300\n"}, "Alphabet"),
    ],
)
@pytest.mark.parametrize("chain", [None, SMALL_RUN])
def test_a_broken_directory_still_gets_a_page(tmp_path, tables, said, chain):
    report, page = report_on(write_tables(tmp_path / "data", tables), chain)
    assert not report.ok and said in page.text


def test_the_page_does_not_grow_with_the_corpus(tmp_path):
    """Everything that the page lists is past its limit here, so a larger corpus adds only digits."""
    frames, rng = lengths(100_000, speakers=20_000), np.random.default_rng(0)
    words = {utt: chr(0x4E00 + rng.integers(20_000)) * int(rng.lognormal(2, 1.5) + 1) for utt in frames}
    data = write_corpus(tmp_path / "data", frames, words)
    write_tables(data, {f"utt2extra{number}": f"{next(iter(frames))} x\r\n" for number in range(150)})
    write_tables(tmp_path / "lang", {"words.txt": ["<eps> 0"]})
    report, page = report_on(data, [*SMALL_RUN, "--nj", "500"], lang=tmp_path / "lang")
    assert len(report.findings) > 100 and report.forecast.num_archives > MOST_COLUMNS
    assert "further findings left out" in page.text
    assert page.path.stat().st_size < 1_000_000


@pytest.mark.parametrize("count", [1, MOST_COLUMNS, MOST_COLUMNS + 1, 5003])
def test_no_starved_archive_is_lost_among_many(count):
    merits = np.random.default_rng(count).integers(1, 99, count).tolist()
    for starved in (0, count // 2, count - 1):
        shown = weakest_of_groups([0 if place == starved else merit for place, merit in enumerate(merits)])
        assert starved in shown and len(shown) <= MOST_COLUMNS


def test_totals_say_when_they_count_copies_or_lack_lengths(tmp_path):
    utts = ["a-1", "a-2", "sp0.9-a-1", "sp0.9-a-2"]
    data = write_tables(tmp_path / "data", speaker_tables(utts) | {"utt2dur": [f"{utt} 2" for utt in utts[:3]]})
    text = report_on(data)[1].text
    assert "6.0 s of speech, or more" in text and "Partial: the length of 1 utterance is unknown" in text
    assert "these totals count copies. They come from 2 original utterances" in text


def test_an_error_of_another_directory_is_no_condition_of_the_run(tmp_path):
    train = write_corpus(tmp_path / "train")
    test = write_tables(tmp_path / "test", speaker_tables(["new-1"]) | {"text": "new-1 yes\r\n"})
    report, page = report_on([train, test], SMALL_RUN)
    assert not report.ok and f"Mend the error: crlf in {test}/text" in page.text
    assert "before the run" not in page.text and not any("mended" in each for each in report.forecast.conditions)


@pytest.mark.parametrize("with_data", [False, True])
def test_a_dictionary_gets_its_figures_and_its_faulty_lines(tmp_path, with_data):
    lexicon = ["<unk> SIL", "no n o", "no n QQ", "on o n", "on QQ n"]
    phones = {"silence_phones.txt": "SIL\n", "optional_silence.txt": "SIL\n", "nonsilence_phones.txt": "n\no\n"}
    paths = [write_tables(tmp_path / "dict", {"lexicon.txt": lexicon} | phones)]
    _, page = report_on([*paths, write_corpus(tmp_path / "data")] if with_data else paths)
    assert "a dictionary 3 words 5 pronunciations" in page.text and "no line 3 n QQ on line 5 QQ n" in page.text
    assert ("lengths" in page.sections) == ("judged for Kaldi" in page.text) == with_data


def test_the_histogram_follows_a_recipe_that_perturbs_the_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = lengths(median=110)
    data = write_corpus(tmp_path / "data/train", frames)
    train = "steps/nnet3/chain/train.py --feat-dir data/sp --lat-dir exp/lats --dir exp/net --egs.chunk-width 150"
    write_tables(tmp_path, {"run.sh": ["utils/data/perturb_data_dir_speed_3way.sh data/train data/sp", train]})
    report, page = report_on(data, ["--recipe", "run.sh", "--lat-nj", "2"])
    assert sum(report.histogram.counts) == 3 * len(frames) > sum(report.histogram.too_short) > len(frames)
    assert f"The forecast is of the {3 * len(frames):,} utterances that the recipe makes" in page.text


@pytest.mark.parametrize(
    ("trainer", "options"),
    [
        ("dnn", ""),
        ("rnn", ""),
        ("chain2", ""),
        ("xvector", "--num-repeats 20 --frames-per-iter 300000 --num-heldout-utts 50 --nj 2 --egs.frames-per-eg 1"),
    ],
)
def test_each_trainer_gets_its_charts(tmp_path, trainer, options):
    data = write_corpus(tmp_path / "data", lengths(1500, median=600))
    report, page = report_on(data, f"--trainer-script {trainer} {options}")
    assert report.forecast.headline in page.text and {"hours", "egs"} <= set(page.sections)
    assert (f"archive 1, {report.forecast.archives[0].width} frames" in page.text) == (trainer == "xvector")
