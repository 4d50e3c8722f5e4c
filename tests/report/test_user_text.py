"""Users' text in messages, in commands and in HTML."""

import html
import random
import re
import subprocess

import pytest

from kaldi_doctor.core.wording import command, visible
from kaldi_doctor.render.html import user_text
from kaldi_doctor.report.limits import LONGEST_TEXT

PIECES = [*"ab1 ,'\"`<>&$\\\t\n\x1b\xa0\u200c\u200d\u202e\u200f\udce9", "مر", "حبا", "<unk>", "שלום", "語"]


def texts(seed):
    rng = random.Random(seed)
    return ["".join(rng.choices(PIECES, k=rng.randrange(12))) for _ in range(500)]


@pytest.mark.parametrize("word", ["می\u200cخواهم", "അവന്\u200d", "ශ්\u200dරී", "र\u200d्य"])
def test_a_joiner_that_is_spelling_stays(word):
    assert visible(f"{word} {word}") == f"{word} {word}"


@pytest.mark.parametrize("word", ["a\u200cb", "\u200cمی", "می\u200c", "می\u200c\u200cخ", "語\u200d語", "1\u200cخ"])
def test_a_stray_joiner_is_shown(word):
    assert visible(word).isprintable() and "\\u200" in visible(word)


def test_bash_reads_any_command_back():
    words = texts(0)
    line = command("printf", "%s\\0", *words)
    assert visible(line) == line
    printed = subprocess.check_output(["bash"], input=line.encode())
    assert printed.decode(errors="surrogateescape").split("\0")[:-1] == words


@pytest.mark.parametrize(
    "as_html", [user_text.name, user_text.message, user_text.transcript, lambda text: user_text.transcript(text, "<")]
)
def test_markup_adds_nothing_to_the_text_and_takes_nothing_away(as_html):
    for text in texts(1):
        bare = re.sub(r'</?(bdi|mark)( (class|dir)="\w+")*>', "", as_html(text))
        assert "<" not in bare and html.unescape(bare) == visible(text)


def test_text_past_the_limit_says_how_much_is_left_out():
    assert user_text.name("x" * (LONGEST_TEXT + 1234)).endswith("x… (1,234 more characters)")
