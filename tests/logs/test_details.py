"""What a finding names and advises, and what is passed over."""

import pytest
from logs_support import explain_text, job, joined, kaldi, wrapped
from support import codes, write_tables

from kaldi_doctor.logs.explain import explain

FRAME = 'Traceback (most recent call last):\n  File "steps/libs/a.py", line 378, in check\n'


@pytest.mark.parametrize("paste", [str, wrapped, joined])
@pytest.mark.parametrize(
    "source",
    [
        "raise Exception('Expected {0} to exist.'.format(file))",
        'raise Exception(f"Expected {file} to exist.")',
        '"Expected {} to exist.".format(file))',
        'assert exists(file), "Expected %s to exist." % file',
    ],
)
def test_source_lines_supply_no_fields_or_counts(tmp_path, paste, source):
    result = explain_text(tmp_path, paste(f"{FRAME}    {source}\nException: Expected exp/lat.1.gz to exist.\n"))
    assert ("a file, exp/lat.1.gz," in result.findings[0].message, result.findings[0].count) == (True, 1)


@pytest.mark.parametrize(
    ("ending", "shown"),
    [
        ("    assert rows > 0\n           ^^^^^^^^\nAssertionError\n", "AssertionError in assert rows > 0"),
        ("2024-03-04 10:00:00,000 [a.py:1 - f - ERROR ] Something new\nValueError\n", "Something new"),
    ],
)
def test_a_bare_exception_is_shown_with_what_explains_it(tmp_path, ending, shown):
    assert explain_text(tmp_path, FRAME + ending).findings[0].message.endswith(shown)


@pytest.mark.parametrize(
    ("path", "maker"),
    [
        ("d/feats.scp", "make_mfcc.sh"),
        ("lang/oov.int", "prepare_lang.sh"),
        ("lang/G.fst", "format_lm.sh"),
        ("a.conf", ""),
    ],
)
def test_a_missing_file_is_linked_only_to_its_own_script(tmp_path, path, maker):
    hint = explain_text(tmp_path, f"cat: {path}: No such file or directory\n").findings[0].hint
    assert maker in hint and hint.count(".sh") == bool(maker)


@pytest.mark.parametrize(
    "text", ["cp: cannot stat 'exp/tree/final.occs': No such file or directory", "Memory Usage: 80% after run.sh"]
)
def test_harmless_lines_are_no_errors(tmp_path, text):
    assert explain_text(tmp_path, text).ok


def test_a_pipe_is_named_whole(tmp_path):
    pipe = "sox a.wav -e gsm -t wav - |"
    text = kaldi("ERROR", "WaveData: can read only PCM data, format id in file is: 49")
    text += "\n" + kaldi("WARNING", f"Failed to load object from '{pipe}'")
    assert pipe in explain_text(tmp_path, text).findings[0].message


@pytest.mark.parametrize("long", [0, 5])
def test_empty_transcripts_are_told_from_long_ones_and_diagnostics_do_not_count(tmp_path, long):
    reasons = ["No self-loops on chosen path; cannot match length."] * 5
    reasons += ["EqualAlign: utterance has too few frames 3"] * long
    lines = [text for n, why in enumerate(reasons) for text in (why, f"AlignEqual: did not align utterence u{n}")]
    logs = {
        "log/align.0.1.log": job("\n".join(kaldi("WARNING", line) for line in lines)),
        "log/analyze_alignments.log": job(FRAME + "AssertionError", 1),
        "run.out": "run.pl: job failed, log is in log/analyze_alignments.log\n",
    }
    write_tables(tmp_path, logs)
    assert codes(explain(tmp_path)) == ["log-transcript-empty", "log-transcript-too-long"][: 1 + bool(long)]


def test_no_advice_to_explain_the_directory_that_was_explained(tmp_path):
    write_tables(tmp_path, {"train.out": FRAME + "Exception: Command exited with status 1: local/new.sh\n"})
    assert "kaldi-doctor explain" in explain(tmp_path / "train.out").findings[0].hint
    assert "kaldi-doctor explain" not in explain(tmp_path).findings[0].hint


def test_a_forecast_counts_only_when_it_is_named(tmp_path):
    failed = job(kaldi("ERROR", "Something new"), 1)
    write_tables(tmp_path, {"real.log": job("fine"), "ahead/FORECAST": "", "ahead/log/train.1.1.log": failed})
    assert (explain(tmp_path).ok, explain(tmp_path).num_logs) == (True, 1)
    for named in ("ahead", "ahead/log", "ahead/log/train.1.1.log"):
        result = explain(tmp_path / named)
        assert (result.ok, codes(result, "note")) == (False, ["log-of-forecast"])
        assert "a forecast" in result.ignoring("log-of-forecast").verdict


@pytest.mark.parametrize("paste", [str, wrapped, joined])
def test_the_exception_s_name_is_no_part_of_a_path(tmp_path, paste):
    text = kaldi("ERROR", "Error opening input stream nope/G.fst") + "\nkaldi::KaldiFatalError"
    assert "a file, nope/G.fst," in explain_text(tmp_path, paste(text)).findings[0].message


def test_an_effect_that_stops_sox_is_not_blamed_on_the_file(tmp_path):
    text = "sox FAIL lowpass: frequency must be less than half the sample-rate (Nyquist rate)\n"
    result = explain_text(tmp_path, text + kaldi("ERROR", "WaveData: empty file (no data)"))
    assert codes(result) == ["log-pipe-arguments"] and "Nyquist" in result.findings[0].message


def test_a_bad_value_is_not_called_the_option(tmp_path):
    text = kaldi("ERROR", "Invalid format for boolean argument [expected true or false]: no")
    assert explain_text(tmp_path, text).findings[0].message.startswith("an option with the value no is")
