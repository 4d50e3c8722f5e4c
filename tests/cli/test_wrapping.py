"""On a terminal, prose is wrapped and commands are not."""

import contextlib
import fcntl
import os
import pty
import random
import shlex
import struct
import subprocess
import sys
import termios

import click
import pytest
from cases_support import column, doctor, healthy, tables
from support import run

from kaldi_doctor.render.prose import Prose, wrapped


def on_terminal(columns, *arguments):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    printed = b""
    with subprocess.Popen([sys.executable, "-m", "kaldi_doctor", *arguments], stdout=theirs):
        os.close(theirs)
        with contextlib.suppress(OSError):  # how Linux reports the end of a terminal's output
            while chunk := os.read(ours, 4096):
                printed += chunk
    os.close(ours)
    return click.unstyle(printed.decode()).splitlines()


def test_only_commands_are_wider_than_the_terminal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    healthy()
    tables(text=column("a", "b", "<s> c", "")[::-1])()
    commands = [
        shlex.join(words) for finding in doctor("check", "data")[1]["findings"] for words in finding["commands"]
    ]
    lines = on_terminal(50, "check", "data")
    assert set(commands) <= {line.strip() for line in lines}
    assert {line.strip() for line in lines if len(line) > 50} == {text for text in commands if len(text) > 40}
    piped = run("check", "data").stdout
    assert " ".join(lines).split() == piped.split()
    assert len(piped.splitlines()) < len(lines)


@pytest.mark.parametrize("seed", range(20))
def test_wrapping_keeps_every_word_and_what_stands_between_backticks(seed):
    rng = random.Random(seed)
    words = rng.choices(["a", "word,", "data/train/utt2spk:12:", "`fix data --level headers`", "你好世界"], k=40)
    lines = list(wrapped([Prose("  " + " ".join(words))], 40))
    assert " ".join(line.strip() for line in lines) == " ".join(words)
    assert all(line.count("`") % 2 == 0 and len(line) + 4 * line.count("你") <= 40 for line in lines)
