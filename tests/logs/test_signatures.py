"""Every signature has a sample, which gives the same finding however it was pasted."""

import random
import re
import textwrap

import pytest
from logs_support import SAMPLES, explain_text, joined, wrapped

from kaldi_doctor.logs.all_signatures import SIGNATURES
from kaldi_doctor.logs.blocks import squeeze
from kaldi_doctor.logs.prefilter import TemplatePrefilter

each_sample = pytest.mark.parametrize(("name", "text"), SAMPLES, ids=[name for name, _ in SAMPLES])


def test_every_signature_has_a_sample():
    """The test of each sample below then shows that it raises its signature."""
    assert {signature.name for signature in SIGNATURES} == {name for name, _ in SAMPLES}


def test_hidden_names_are_signatures():
    assert {name for signature in SIGNATURES for name in signature.hides} <= {each.name for each in SIGNATURES}


@each_sample
def test_sample_gives_its_signature_and_no_second_error(tmp_path, name, text):
    result = explain_text(tmp_path, text)
    first = result.findings[0]
    assert first.code == f"log-{name}"
    assert [finding.code for finding in result.having("error")] in ([], [first.code])
    assert not re.search(r"\{\w+\}", first.message + first.hint)
    assert first.evidence


@each_sample
def test_pasting_changes_nothing(tmp_path, name, text):
    width = random.Random(name).randrange(30, 140)
    pastes = {
        "wrapped at 80": wrapped(text),
        f"wrapped at {width}": wrapped(text, width),
        "word-wrapped": "\n".join(textwrap.fill(line, 72) for line in text.split("\n")),
        "joined": joined(text),
        "Windows": "\ufeff" + text.replace("\n", "\r\n"),
        "coloured": re.sub(r"\w+", "\x1b[1;31m\\g<0>\x1b[0m", text),
        "quoted in mail": textwrap.indent(wrapped(text, 70), "> "),
        "from a web page": text.replace(" ", "\xa0"),
        "among other bytes": b"\xb5\xc4\xff\n" + text.encode() + b"\xfe\x00\n",
    }
    for how, pasted in pastes.items():
        assert [finding.code for finding in explain_text(tmp_path, pasted).findings][:1] == [f"log-{name}"], how


def test_the_prefilter_misses_no_anchor_at_any_alignment():
    templates = [each for signature in SIGNATURES for each in signature.templates]
    prefilter, generator = TemplatePrefilter(templates), random.Random(0)
    for each in templates:
        for shift in range(4):
            text = b"x" * shift + each.anchor + squeeze(generator.randbytes(generator.randrange(4)))
            assert each in prefilter.candidates(text), (each.anchor, shift)


@pytest.mark.parametrize("seed", range(4))
def test_mangled_logs_never_crash(tmp_path, seed):
    generator = random.Random(seed)
    for _ in range(40):
        words = " ".join(text for _, text in generator.sample(SAMPLES, 4)).split(" ")
        for index in generator.sample(range(len(words)), len(words) // 8):
            words[index] = generator.choice(["", "nan", "1e999", "-0", "{x}", "[", "'", "\udcff", "*", "9" * 50, "\n"])
        result = explain_text(tmp_path, " ".join(words))
        assert all(finding.message and finding.hint for finding in result.findings)
