"""Feature configs, against the programs that read them."""

import os
import random
import re
import subprocess
from pathlib import Path

import kaldiio
import pytest
from cases_support import doctor, features, healthy
from media_support import archive, directory, matrix, measure, shell
from support import need, write_wav

from kaldi_doctor.lengths.feature_config import read_config
from kaldi_doctor.lengths.feature_options import PROGRAMS

LINES = {
    "--sample-frequency=": ["8000", "8000.0", "16000", "16e3", "16k", "0", ""],
    "--frame-length=": ["20", "25.1", "5", "0.025", "32", "0.4", "-1"],
    "--frame-shift=": ["10", "7.5", "0.01", "0", "1,5"],
    "--num-mel-bins=": ["2", "3", "12", "40", "80", "128", "40.0", "+23", "0x10"],
    "--num_ceps=": ["0", "1", "13", "14", "23", "40"],
    "--lpc-order=": ["0", "8", "12", "20"],
    "--low-freq=": ["0", "-1", "40", "3900", "8000"],
    "--High-Freq=": ["-200", "0", "3800", "4000", "7600", "10", "-9000"],
    "--window-type=": ["hann", "hanning", "Hamming", "sine", "blackman", '"povey"', " povey # the default"],
    "--use-energy": ["", "=", "=T", "=no", "=0", " false", "=false --dither=0"],
    "--round-to-power-of-two=": ["false", "true"],
    "--preemphasis-coefficient=": ["0", "1", ".5", "97"],
    "--vtln-warp=": ["1", "0.9", "1.1"],
    "--vtln-low=": ["10", "60"],
    "--cepstral-lifter=": ["22", "22.0", "0"],
    "--return-raw-fft=": ["true"],
    "": ["--use-power=false", "--output-format=text", "--utt2spk=ark:x", "dither=0", "--window-type", "--dither=0\r"],
}
ASSERTED = re.compile("assertion|utt2spk|preemphasis|num-ceps is|lpc-order is|even number|in milliseconds")
"""A build without assertions goes on past these, or crashes."""


def config_codes(*lines, name="mfcc.conf"):
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    status, result = doctor("check", "data", "--feat-config", name)
    return status, [(each["code"], each["line"]) for each in result["findings"] if each["code"].startswith("config")]


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_options_are_those_of_the_program(program):
    need(program)
    listed = re.findall(r"^  --(\S+) .*\((\w+), default = (.*)\)$", shell(f"{program} --help 2>&1", check=False), re.M)
    kinds = {"bool": lambda text: text == "true", "int": int, "float": float, "string": lambda text: text[1:-1]}
    real = {name: kinds[kind](default) for name, kind, default in listed}
    assert {name: repr(value) for name, value in PROGRAMS[program].items()} == {n: repr(v) for n, v in real.items()}


@pytest.mark.parametrize("kind", ["mfcc", "fbank", "plp", "spectrogram"])
def test_random_configs_are_refused_as_the_programs_refuse_them(kind):
    need(program := f"compute-{kind}-feats")
    rng, path = random.Random(kind), Path(f"{kind}.conf")
    for _ in range(int(os.environ.get("CONFIG_ROUNDS", 20))):
        path.write_text(
            "".join(f"{name}{rng.choice(LINES[name])}\n" for name in rng.sample(list(LINES), rng.randint(1, 3)))
        )
        config = read_config(path)
        write_wav("a.wav", 2000, int(config.values["sample-frequency"]) or 8000)
        done = subprocess.run([program, f"--config={path}", "scp:echo a a.wav|", "ark:a.ark"], capture_output=True)
        if not config.refusals:
            assert done.returncode == 0, path.read_text()
            assert next(kaldiio.load_ark("a.ark"))[1].shape[1] == config.dimension, path.read_text()
        elif not all(ASSERTED.search(refusal.reason) for refusal in config.refusals):
            assert done.returncode != 0, (path.read_text(), config.refusals)


def test_the_configs_of_kaldis_recipes_pass():
    if "KALDI_ROOT" not in os.environ:
        pytest.skip("KALDI_ROOT is not set")
    paths = Path(os.environ["KALDI_ROOT"], "egs").glob("*/*/conf/*.conf")
    configs = [
        read_config(path) for path in paths if re.match("(online_)?(mfcc|fbank|plp|pitch)", path.name) and path.exists()
    ]
    assert len(configs) > 200
    assert [(config.path, config.refusals) for config in configs if config.refusals] == []


def test_check_reports_every_refused_line():
    healthy()
    lines = "--sample-rate=8000", "# fine", "--use-energy=no", "--num-mel-bins=20", "--num-ceps=21"
    assert config_codes(*lines) == (1, [("config-refused", line) for line in (1, 3, 5)])
    assert config_codes("\ufeff# saved by Notepad", "--dither=0") == (1, [("config-refused", 1)])
    assert config_codes("--num-mel-bins=40.0", "--num-ceps=40") == (1, [("config-refused", 1)])
    assert config_codes("--dither=0\r", "", "\t--use_energy=F  # comment") == (0, [])


def test_the_name_of_a_config_tells_its_program():
    healthy()
    assert config_codes("--num-ceps=13", name="fbank.conf") == (1, [("config-refused", 1)])
    assert config_codes("--num-mel-bins=10", name="mfcc.conf") == (1, [("config-refused", 1)])
    assert config_codes("--num-mel-bins=10", name="features.conf") == (0, [])


def test_a_config_for_another_rate_is_also_tried_at_the_real_one():
    healthy(rate=8000)
    assert sorted(config_codes("--high-freq=7600")[1]) == [("config-rate", 1), ("config-refused", 1)]
    assert config_codes("--high-freq=7600", "--allow-upsample=true") == (0, [])


def test_frames_counts_past_a_fault_that_changes_no_count():
    healthy()
    Path("mfcc.conf").write_text("--window-type=hann\n")
    status, result = doctor("frames", "data", "--feat-config", "mfcc.conf")
    assert (status, [each["code"] for each in result["findings"]], result["num_utts"]) == (1, ["config-refused"], 4)


@pytest.mark.parametrize(("line", "fits"), [("--num-ceps=5", True), ("--num-ceps=2", True), ("--num-ceps=4", False)])
def test_features_have_the_dimension_of_the_config_with_or_without_pitch(line, fits):
    healthy()
    features()()
    assert config_codes(line) == (0, [] if fits else [("config-dimension", None)])


@pytest.mark.parametrize(
    ("line", "says"), [("--use-energy=false --dither=0", "one option on each"), ('--window-type="sine"', "quotes")]
)
def test_what_works_only_on_a_command_line_is_named(line, says):
    Path("mfcc.conf").write_text(f"{line}\n")
    assert says in doctor("check", healthy(), "--feat-config", "mfcc.conf")[1]["findings"][0]["message"]


def test_the_last_stored_config_counts():
    directory(
        {"feats.scp": archive("a.ark", {"a-1": matrix(9)}), "conf/mfcc.conf": [], "conf/plp.conf": ["--frame-shift=20"]}
    )
    for older, shift in (("mfcc", 20), ("plp", 10)):
        os.utime(f"data/conf/{older}.conf", (0, 100 * shift))
        assert measure().framing.shift_ms == shift
    Path("data/frame_shift").write_text("0.02\n")
    assert measure().framing.shift_ms == 20


@pytest.mark.parametrize("toolkit", ["kaldi", "espnet", "wenet", "funasr", "wespeaker", "lhotse"])
def test_only_kaldi_misses_cmvn_statistics(toolkit):
    healthy()
    features()()
    findings = doctor("check", "data", "--toolkit", toolkit)[1]["findings"]
    assert ("cmvn-missing" in [each["code"] for each in findings]) == (toolkit == "kaldi")
