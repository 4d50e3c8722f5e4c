"""The advice names the causes that a log allows, and only the options of the toolkit that ran."""

import random

import pytest
from logs_support import explain_text, job, kaldi
from support import codes, speaker_tables, write_tables

from kaldi_doctor.logs.all_signatures import SIGNATURES

DELTAS, LDA, PITCH, CONFIG, SPLICING = (
    "triple the dimension",
    "final.mat lies",
    "three pitch",
    "(hires)",
    "spliced with",
)


def first(tmp_path, text):
    return explain_text(tmp_path, text).findings[0]


def traceback(file, exception):
    return f'Traceback (most recent call last):\n  File "{file}", line 1, in main\n{exception}\n'


def bad_transform(columns, found):
    return kaldi("WARNING", f"Transform matrix for utterance a has bad dimension 40x{columns} versus feat dim {found}")


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ("Dim mismatch: data dim = 13 vs. model dim = 39", [DELTAS]),
        ("Dim mismatch: data dim = 39 vs. model dim = 40", [LDA, CONFIG]),
        ("Dim mismatch: data dim = 48 vs. model dim = 39", [PITCH]),
        ("Dim mismatch: data dim = 120 vs. model dim = 39", [CONFIG]),
        ("Neural net expects 'input' features with dimension 43 but you provided 40", [PITCH]),
        ("Neural net expects 'input' features with dimension 40 but you provided 13", [CONFIG]),
    ],
)
def test_the_two_dimensions_decide_the_causes(tmp_path, message, named):
    hint = first(tmp_path, kaldi("ERROR", message)).hint
    assert [cause for cause in (DELTAS, LDA, PITCH, CONFIG) if cause in hint] == named
    assert ("the log allows" in hint) == (len(named) > 1)


def test_the_true_cause_of_a_transforms_dimension_is_always_among_those_given(tmp_path):
    generator = random.Random(0)
    for _ in range(40):
        dim, other_dim = generator.sample([13, 16, 23, 40, 43, 80], 2)
        frames, other_frames = generator.sample([7, 9, 11], 2)
        columns = dim * frames + generator.randrange(2)
        assert SPLICING in first(tmp_path, bad_transform(columns, dim * other_frames)).hint
        assert CONFIG in first(tmp_path, bad_transform(columns, other_dim * frames)).hint


def test_each_of_several_causes_has_its_own_sign():
    for signature in SIGNATURES:
        if not isinstance(signature.advice, str):
            signs = [cause.sign for cause in signature.advice]
            assert len(set(signs)) == len(signs) > 1, signature.name
            assert signature.rule().advice.count(". If ") >= len(signs), signature.name


@pytest.mark.parametrize(
    ("file", "option"),
    [
        ("espnet2/train/trainer.py", "batch_bins"),
        ("wenet/bin/train.py", "batch_conf"),
        ("icefall/a.py", "--max-duration"),
    ],
)
def test_only_the_options_of_the_toolkit_that_ran_are_named(tmp_path, file, option):
    hint = first(tmp_path, traceback(file, "RuntimeError: CUDA out of memory")).hint
    assert [each for each in ("batch_bins", "batch_conf", "--max-duration", "--trainer.") if each in hint] == [option]


@pytest.mark.parametrize(("program", "offered"), [("compute-mfcc-feats", True), ("compute-kaldi-pitch-feats", False)])
def test_downsampling_is_offered_only_if_no_pitch_is_computed(tmp_path, program, offered):
    message = "Waveform and config sample Frequency mismatch: 44100 .vs 16000 (use --allow-downsample=true to allow"
    hint = first(tmp_path, f"# {program} scp:wav.scp ark:-\n{kaldi('ERROR', message)}").hint
    assert ("--allow-downsample" in hint) == offered


@pytest.mark.parametrize(("program", "caught"), [("sox", True), ("gmm-est", False)])
def test_a_rule_is_named_only_for_the_cases_that_it_finds(tmp_path, program, caught):
    result = explain_text(tmp_path, f"# a scp:wav.scp\nsh: 1: {program}: not found\n")
    assert ("caught before" in result.findings[0].hint, bool(result.caught_by)) == (caught, caught)


@pytest.mark.parametrize(("kept", "offered"), [(3, True), (1, False)])
def test_fix_is_not_offered_if_it_would_refuse_to_drop_so_much(tmp_path, kept, offered):
    text = "validate_data_dir.sh: Error: in data/a, utterance lists extracted from utt2spk and text\n"
    assert ("doctor fix" in first(tmp_path, f"{text}[Lengths are x=4 versus y={kept}]").hint) == offered


@pytest.mark.parametrize(("speakers", "offered"), [(speaker_tables(["a-1"]), True), ({}, False)])
def test_fix_is_not_offered_for_a_directory_without_speakers(tmp_path, speakers, offered):
    write_tables(tmp_path / "data/a", {"text": ["a-1 b"], **speakers})
    hint = first(tmp_path, "utils/validate_data_dir.sh: file data/a/text is not sorted or has duplicates").hint
    assert ("doctor fix" in hint) == offered


def test_a_command_names_the_toolkit_that_ran(tmp_path):
    text = "data/train\n" + traceback("wenet/tools/make_raw_list.py", "    assert key in wav_table\nAssertionError")
    assert "`kaldi-doctor check data/train --toolkit wenet`" in first(tmp_path, text).hint


def test_a_failed_job_comes_before_the_file_that_its_script_then_misses(tmp_path):
    text = "run.pl: job failed, log is in exp/a.1.log\nsteps/compute_cmvn_stats.sh: no such file data/a/feats.scp\n"
    assert codes(explain_text(tmp_path, text)) == ["log-cause-elsewhere"]


def test_the_programs_of_one_pipeline_count_each_utterance_once(tmp_path):
    lines = [kaldi("LOG", "Done 4 lattices, failed for 0"), kaldi("LOG", "Done 3 lattices, failed for 1")]
    lines.append(kaldi("WARNING", "Empty lattice for utterance a (incompatible LM?)"))
    [loss] = explain_text(tmp_path, job("\n".join(lines))).losses
    assert (loss.lost, loss.total) == (1, 4)
    [loss] = explain_text(tmp_path, job("\n".join(lines[1:])) * 2).losses
    assert (loss.lost, loss.total) == (2, 8)


@pytest.mark.parametrize(
    "text",
    [
        "[nltk_data] Error loading cmudict: <urlopen error [Errno 101] Network is unreachable>",
        "[W socket.cpp:464] torch: The server socket has failed to bind (errno: 98 - Address already in use).",
        "UserWarning: Failed to load image Python extension: image.so: undefined symbol: _ZN3c10",
        "INFO [train.py:9] {'best_train_loss': inf, 'best_valid_loss': inf}",
        "%WER 12.50 [ 1 / 8, 0 ins, 1 del, 0 sub ]\nScored 4 sentences, 0 not present in hyp.",
        job("sox FAIL sox: `-' error writing output file: Broken pipe"),
    ],
)
def test_what_healthy_runs_print_is_no_fault(tmp_path, text):
    assert codes(explain_text(tmp_path, text)) == []
