"""The page in Chromium: what a user reads, opens, copies and prints, on a wide screen and a narrow one."""

import base64
import os
import random
import shlex
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import pytest
from browser_support import Browser
from chain_support import SMALL_RUN, lengths
from report_support import DOOMED_RUN, MARKUP, report_on, write_corpus, write_corpus_with_markup
from support import run, speaker_tables, write_tables

from kaldi_doctor import ReadSettings
from kaldi_doctor.report.limits import MOST_LISTED

WIDTHS = (1200, 600, 320)
LAYOUT = """{
  all("details").forEach(details => details.open = true);
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const collisions = svg => {
    const labels = all("text:not(.numeral)", svg).filter(isShown).map(box);
    return labels.filter((a, i) => a.left < 0 || labels.slice(0, i).some(b => overlap(a, b)));
  };
  ({
    headlineBottom: box(all("h1")[0]).bottom + scrollY,
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    barsOfCharts: all("figure").map(chart => all("rect", chart).filter(
      bar => box(bar).width > 1 && box(bar).height > 0 && getComputedStyle(bar).fill != "rgb(0, 0, 0)").length),
    collisions: all("svg").flatMap(collisions).length,
    foreign: all("img, script, link, iframe").length,
    pins: all(".numbered circle").map(box).map(pin => [pin.x, pin.y]),
  })
}"""
# Where each word starts on the screen, in the first element that the selector gives.
PLACES = """((selector, words) => words.map(word => {
  const walker = document.createTreeWalker(all(selector)[0], NodeFilter.SHOW_TEXT), range = new Range();
  while (walker.nextNode() && !walker.currentNode.data.includes(word));
  const start = walker.currentNode.data.indexOf(word);
  range.setStart(walker.currentNode, start);
  range.setEnd(walker.currentNode, start + word.length);
  return box(range).left;
}))"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def laid_out(browser, page):
    """Check the page at each width with everything open, and give the narrowest view."""
    browser.open(page.path)
    for width in WIDTHS:
        browser.resize(width)
        view = browser.value(LAYOUT)
        assert (view["overflow"], view["collisions"], view["foreign"]) == (0, 0, 0), width
        assert view["headlineBottom"] < 250 and all(view["barsOfCharts"])
        assert all(abs(complex(*one) - complex(*other)) >= 18 for one, other in combinations(view["pins"], 2))
    return view


def text_of(browser, selector="body"):
    return browser.value(f"all({selector!r}).map(element => element.innerText).join('\\n')")


def in_shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(["bash", "-c", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True)
    return done.stdout.decode().splitlines()


@pytest.mark.parametrize(
    ("chain", "headline"), [([*SMALL_RUN, "--nj", "12"], "The run can finish once"), (DOOMED_RUN, "The run will fail")]
)
def test_a_forecast_fits_the_window(browser, tmp_path, chain, headline):
    view = laid_out(browser, report_on(write_corpus(tmp_path / "data"), chain)[1])
    assert text_of(browser, "h1").startswith(headline) and len(view["barsOfCharts"]) == 5


def test_markup_in_the_data_is_shown_as_text(browser, tmp_path):
    laid_out(browser, report_on(write_corpus_with_markup(tmp_path), lang=tmp_path / "lang")[1])
    assert MARKUP in text_of(browser)


def test_the_best_advice_is_on_the_first_screen_and_pastes_into_a_continued_command(browser, tmp_path):
    report, page = report_on(write_corpus(tmp_path / "data"), DOOMED_RUN)
    for width in (1200, 320):
        browser.open(page.path, width)
        assert browser.value("box(all('.command')[0]).bottom") < 700
        pasted = browser.copied("all('.command')[0]")
        printed = in_shell(f"printf '%s\\n' before \\\n  {pasted} \\\n  after", tmp_path)
        assert printed == ["before", *report.forecast.advice[0].args, "after"]


def test_a_copied_command_repairs_a_directory_of_any_name(browser, tmp_path):
    data = write_corpus(tmp_path / "it's  $HOME داده\N{NO-BREAK SPACE}\t")
    (data / "text").write_bytes((data / "text").read_bytes().replace(b"\n", b"\r\n", 1) * 2)
    browser.open(report_on(data)[1].path, 320)
    in_shell(browser.copied("all('#first .command')[0]"), tmp_path)
    assert report_on(data)[0].ok


def test_each_list_of_a_merged_card_opens_and_a_command_gives_the_rest(browser, tmp_path):
    frames = lengths(median=250)
    utts, data = sorted(frames), write_corpus(tmp_path / "data", frames)
    lacking = {"utt2emo": utts[:93], "utt2age": utts[100 : 150 + MOST_LISTED]}
    write_tables(data, {name: [f"{utt} x" for utt in utts if utt not in ids] for name, ids in lacking.items()})
    run("report", "data", "--no-wav", "--level", "tables", cwd=tmp_path)
    browser.open(tmp_path / "report.html")
    assert not browser.value("all('#finding-1 li').filter(isShown).length")
    for place in (0, 1):
        browser.click(f"all('#finding-1 summary')[{place}]")
    assert text_of(browser, "#finding-1 li").split() == lacking["utt2age"][:MOST_LISTED] + lacking["utt2emo"]
    rows = in_shell(browser.copied("all('#finding-1 .ids .command')[0]"), tmp_path)
    assert [row.split("\t")[4] for row in rows] == lacking["utt2age"] + lacking["utt2emo"]


def test_outliers_and_rare_characters_open_whole_and_no_pin_covers_another(browser, tmp_path):
    """The outliers of each kind lie on one spot."""
    rng, long_id = random.Random(0), "z-" + "long" * 60
    said = {f"z-{number}": f"{'word ' * 40}{chr(0x4E00 + number)} {'word ' * 40}end" for number in range(230)}
    said[long_id] = " ".join(rng.choices(["one", "two"], k=300))
    frames = lengths(4000, median=250) | dict.fromkeys(said, 500) | {f"y-{number}": 2500 for number in range(7)}
    data = write_corpus(tmp_path / "data", frames, said | {f"y-{number}": "hello" for number in range(7)})
    page = report_on(data)[1]
    assert len(laid_out(browser, page)["pins"]) == 10
    for section in ("#findings", "#rates"):
        assert long_id in text_of(browser, section) and said[long_id] in text_of(browser, section)
    assert browser.value("all('#rates li .said').length") == MOST_LISTED + 7
    assert text_of(browser, "#alphabet .said").splitlines() == list(said.values())[:MOST_LISTED]
    assert len(in_shell(browser.copied("all('#rates .command')[0]"), tmp_path)) == len(said) + 7
    assert chr(0x4E00 + 229) in "".join(in_shell(browser.copied("all('#alphabet .command').at(-1)"), tmp_path))


def test_long_ids_in_a_broken_directory_wrap(browser, tmp_path):
    utt = "x" * 3000 + "-1"
    data = write_tables(tmp_path / "data", speaker_tables([utt]) | {"text": f"{utt} {'y' * 3000}\r\nstray\n"})
    laid_out(browser, report_on(data)[1])
    assert text_of(browser, "h1").endswith("to mend") and "No length is known" in text_of(browser)
    assert f"{utt} {'y' * 3000}\\r" in text_of(browser)


def test_directories_stand_side_by_side_with_their_own_figures(browser, tmp_path):
    train = write_corpus(tmp_path / "train", lengths(900, median=250))
    test = write_corpus(tmp_path / "test", {f"new-{number}": 1000 for number in range(40)}, {"new-3": "héllo " * 20})
    page = report_on([train, test])[1]
    browser.open(page.path)
    for section in ("directories", "lengths", "speakers", "rates", "alphabet"):
        left, right = browser.value(f"all('#{section} .side').map(side => [box(side).top, side.innerText])")
        assert left[0] == right[0] and left[1].startswith(str(train)) and right[1].startswith(str(test))
    left, right = browser.value("all('#directories .side').map(side => all('b', side).map(b => b.innerText))")
    assert left[0] == "900" and right[:4] == ["40", "1", "0.11 h", "10.02 s"]
    assert "cannot learn 1 character" in text_of(browser, "#alphabet .side:last-child")
    laid_out(browser, page)


def test_arabic_and_persian_read_in_their_own_order(browser, tmp_path):
    words = ["مرحبا", "<unk>", "می\N{ZERO WIDTH NON-JOINER}خواهم", "Kaldi", "بالعالم"]
    said = {"z-1": " ".join(words), "z-2": "<unk> <unk> <unk> مرحبا مرحبا بالعالم"}
    data = write_corpus(tmp_path / "data", lengths(median=250) | {"z-1": 2900, "z-2": 300}, said)
    lang = write_tables(tmp_path / "lang", {"words.txt": ["<eps> 0", "hello 1"]})
    browser.open(report_on(data, lang=lang)[1].path, 1600)
    assert "u200c" not in text_of(browser, "#findings, #rates, #words")

    def places(selector, words):
        return browser.value(f"{PLACES}({selector!r}, {words!r})")

    cards = dict(
        browser.value("all('article').map(card => [card.querySelector('h3').innerText.split(' ')[1], card.id])")
    )
    for selector in (f"#{cards['transcript-misfit']} p", f"#{cards['transcript-misfit']} .quotation", "#rates .said"):
        assert places(selector, words) == sorted(places(selector, words), reverse=True)
    # A list in an English sentence runs from the left, and each count follows its word.
    counted = places(f"#{cards['oov-words']} p", ["(4)", "مرحبا", "(3)", "بالعالم", "(2)"])
    assert counted == sorted(counted)


@pytest.mark.parametrize("chain", [SMALL_RUN, DOOMED_RUN])
def test_errors_come_before_any_promise_and_totals_say_what_they_count(browser, tmp_path, chain):
    frames = lengths(median=250)
    data = write_corpus(tmp_path / "data", frames)
    write_tables(data, {"text": (data / "text").read_text() * 2})
    report, page = report_on(data, chain, settings=ReadSettings(speed_perturb=["0.9", "1.0", "1.1"]))
    browser.open(page.path)
    assert "finish" not in text_of(browser, "header") and "error" in text_of(browser, "h1, .detail")
    assert text_of(browser, ".steps > li").startswith("Mend the error: duplicate-line in text")
    assert browser.copied("all('.command')[0]").startswith(shlex.join(["kaldi-doctor", "fix", str(data)]))
    assert f"the errors of {data} are mended" in report.forecast.conditions
    assert text_of(browser).count("Only once the errors are mended") == len(report.forecast.advice)
    assert f"{3 * len(frames):,}" in text_of(browser, ".figures")
    assert f"by 0.9, 1.0, 1.1, which copies each utterance and each speaker. They come from {len(frames):,}" in text_of(
        browser, ".caveat"
    )


def test_print_has_the_closed_sections(browser, tmp_path):
    page = report_on(write_corpus(tmp_path / "data", lengths(median=110)), [*SMALL_RUN, "--nj", "12"])[1]
    hidden = "all('details li, details tr').filter(item => !isShown(item)).length"

    def printed_pages():
        return base64.b64decode(browser.send("Page.printToPDF")["data"]).count(b"/Type /Page\n")

    browser.open(page.path)
    assert browser.value(hidden) > MOST_LISTED
    browser.send("Emulation.setEmulatedMedia", media="print")
    assert browser.value(hidden) == 0
    closed = printed_pages()
    browser.value("all('details').forEach(details => details.open = true)")
    assert closed == printed_pages() > 1
