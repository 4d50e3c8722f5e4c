"""The page as Chromium lays it out, wide and narrow."""

import html
import json
import os
import re
import subprocess

import pytest
from chain_support import SMALL_RUN
from report_support import DOOMED_RUN, MARKUP, report_on, write_corpus, write_corpus_with_markup
from support import need, speaker_tables, write_tables

OFFLINE = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
# A report allows no script, so a page around it measures it in frames of both widths.
MEASURE = """
onload = () => {
  document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    all("details").forEach(details => details.open = true);
    const box = element => element.getBoundingClientRect();
    const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const collisions = svg => {
      const labels = [...svg.querySelectorAll("text:not(.numeral)")].map(box);
      return labels.filter((a, i) => labels.slice(0, i).some(b => overlap(a, b)));
    };
    return {
      headline: page.querySelector("h1").innerText,
      headlineBottom: box(page.querySelector("h1")).bottom,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      barsOfCharts: all("figure").map(chart => [...chart.querySelectorAll("rect")].filter(
        bar => box(bar).width > 1 && box(bar).height > 0 && getComputedStyle(bar).fill != "rgb(0, 0, 0)").length),
      collisions: all("svg").flatMap(collisions).length,
      foreign: all("img, script, link, iframe").length,
      text: page.body.innerText,
    };
  }));
};
"""


def laid_out(page):
    need("chromium")
    source, folder = html.escape(page.path.read_text()), page.path.parent
    frames = "".join(f'<iframe width={width} height=700 srcdoc="{source}"></iframe>' for width in (1200, 360))
    (folder / "frames.html").write_text(f'<!DOCTYPE html><meta charset="utf-8"><script>{MEASURE}</script>{frames}')
    flags = [*OFFLINE, f"--user-data-dir={folder / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    done = subprocess.run(
        ["chromium", *flags, "--dump-dom", (folder / "frames.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    wide, narrow = json.loads(html.unescape(re.search(r"<body>(.*)</body>", done.stdout, re.DOTALL).group(1)))
    for view in (wide, narrow):
        assert (view["overflow"], view["collisions"], view["foreign"]) == (0, 0, 0)
        assert view["headlineBottom"] < 250 and all(view["barsOfCharts"])
    return narrow


@pytest.mark.parametrize(
    ("chain", "headline"),
    [
        ([*SMALL_RUN, "--nj", "12"], "The run can finish once 6 conditions are met"),
        (DOOMED_RUN, "The run will fail at train"),
    ],
)
def test_a_forecast_fits_the_window(tmp_path, chain, headline):
    view = laid_out(report_on(write_corpus(tmp_path / "data"), chain)[1])
    assert view["headline"] == headline and len(view["barsOfCharts"]) == 5


def test_markup_in_the_data_is_shown_as_text(tmp_path):
    view = laid_out(report_on(write_corpus_with_markup(tmp_path), lang=tmp_path / "lang")[1])
    assert MARKUP in view["text"]


def test_long_ids_in_a_broken_directory_wrap(tmp_path):
    utt = "x" * 3000 + "-1"
    data = write_tables(tmp_path / "data", speaker_tables([utt]) | {"text": f"{utt} {'y' * 3000}\r\nstray\n"})
    view = laid_out(report_on(data)[1])
    assert view["headline"].endswith("to mend") and "No length is known" in view["text"]
