"""What a newcomer reads: one total, one unit, and prose that fits the terminal."""

import re
import shlex

import click
import pytest
from chain_support import SMALL_RUN, lengths, write_data, write_matrices
from support import write_tables, write_wav

from kaldi_doctor import check, forecast
from kaldi_doctor.core.wording import duration
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.render.forecast import forecast_lines
from kaldi_doctor.render.prose import wrapped


@pytest.mark.parametrize(("count", "unit"), [(30, "s"), (200, "min"), (1500, "h")])
def test_the_parts_of_the_speech_share_a_unit_and_add_up_to_the_summarys_total(tmp_path, count, unit):
    write_data(tmp_path, lengths(count, median=120))
    result = check(tmp_path, chain=[*SMALL_RUN, "--nj=1", "--egs.opts=--num-utts-subset 5"])
    text = "\n".join(forecast_lines(result.forecast))
    table = re.search(r"^  speech .*?\n\n", text, re.MULTILINE | re.DOTALL)[0]
    total, *parts = map(float, re.findall(rf"([\d.]+) {unit}\b", table))
    assert duration(result.summary.hours * 3600) in table.splitlines()[0]
    assert len(parts) == table.count("%") > 2 and sum(parts) == pytest.approx(total)
    assert {re.search(r"\([\d.]+ (\w+)\)", advice.message)[1] for advice in result.forecast.advice} == {unit}


def test_speech_without_features_counts_as_skipped(tmp_path):
    frames = lengths(1500)
    feats = write_matrices(tmp_path / "feats.ark", dict(list(frames.items())[::2]))
    result = check(write_data(tmp_path / "data", frames, **{"feats.scp": feats}), chain=SMALL_RUN)
    speech = result.forecast.speech
    assert speech.total == pytest.approx(result.summary.hours)
    assert 0.35 < speech.share(speech.skipped) < 0.45


def test_a_stale_utt2dur_does_not_reach_the_total_and_egs_opens_no_audio(tmp_path, monkeypatch):
    frames = dict.fromkeys(lengths(60), 198)
    data, wav = write_data(tmp_path / "data", frames), write_wav(tmp_path / "a.wav", 32000)
    tables = {"wav.scp": [f"{utt} {wav}" for utt in frames], "utt2dur": [f"{utt} 5" for utt in frames]}
    write_tables(data, tables | {"feats.scp": write_matrices(tmp_path / "feats.ark", frames)})
    args = [*SMALL_RUN, "--egs.opts=--num-utts-subset 5"]
    result = check(data, chain=args)
    assert result.forecast.speech.total == pytest.approx(result.summary.hours) == pytest.approx(120 / 3600)
    monkeypatch.setattr(MediaReader, "read_audio", lambda *_: pytest.fail("egs opened the audio"))
    assert forecast(data, args).speech.total == pytest.approx(120 / 3600, rel=0.01)


def test_widths_are_explained_only_when_they_are_rounded(tmp_path):
    def text(widths):
        return "\n".join(forecast_lines(forecast(tmp_path, [*SMALL_RUN, f"--egs.chunk-width={widths}"])))

    write_data(tmp_path, lengths())
    assert "141, 102: Kaldi rounds 140, 100 up to multiples of the frame subsampling factor, 3" in text("140,100")
    assert "chunk widths 150, 90\n" in text("150,90")


def test_prose_is_wrapped_and_commands_are_not(tmp_path):
    result = forecast(write_data(tmp_path, lengths(1500, median=70)), SMALL_RUN)
    commands = [advice.args for advice in result.advice] + [words for f in result.findings for words in f.commands]
    commands = list(map(shlex.join, commands))
    lines = [click.unstyle(line) for line in wrapped(forecast_lines(result), 80)]
    assert all(any(line.endswith(command) for line in lines) for command in commands)
    too_long = [line for line in lines if len(line) > 80]
    assert too_long and all(line.endswith(tuple(commands)) or str(tmp_path) in line for line in too_long)
