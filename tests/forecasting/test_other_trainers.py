"""X-vectors, plain nnet3 and chain2: their ways to die, their advice, their command lines and their outputs."""

import gzip
import shlex
import struct
from pathlib import Path

import pytest
from chain_support import lengths, network_config, text_model, text_tree, write_data, write_matrices
from support import ask, codes, run, write_tables

from kaldi_doctor import DoctorError, ReadSettings, forecast

FRAMES = lengths(240, median=220, speakers=12)
JOBS = "--trainer.optimization.num-jobs-final"
SIZES = "--trainer.optimization.minibatch-size"
LOCAL = "--stage -10 --cmd run.pl --use-gpu no"
XVECTOR = f"""--trainer-script xvector --egs.frames-per-eg 1 {JOBS} 2 {SIZES} 16 --num-heldout-utts 12 --num-repeats 8
    --min-frames-per-chunk 20 --max-frames-per-chunk 50 --frames-per-iter 20000"""
SUBSETS = "--egs.opts '--num-utts-subset 10 --nj 3'"
DNN = f"--trainer-script dnn {SUBSETS} {JOBS} 1"
RAW = f"--trainer-script raw-dnn {SUBSETS} {JOBS} 1"
RNN = f"--trainer-script rnn {SUBSETS} {JOBS} 1"
CHAIN2 = "--trainer-script chain2 --lat-nj 3 --left-context 2 --right-context 2"


@pytest.fixture(autouse=True)
def recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_data("data", FRAMES)


def with_features(frames=FRAMES):
    speakers = dict.fromkeys((utt[:4] for utt in frames), 2)
    scps = {"feats.scp": write_matrices("feats.ark", frames), "cmvn.scp": write_matrices("cmvn.ark", speakers, 3)}
    write_data("data", frames, **scps)


def alignment_bytes(frames, value=1):
    return b"".join(
        f"{utt} \0B".encode() + struct.pack("<bi", 4, n) + struct.pack("<bi", 4, value) * n for utt, n in frames.items()
    )


def write_alignments(content, jobs=1):
    files = {"final.mdl": text_model(), "tree": text_tree(2), "num_jobs": [jobs], "phones.txt": ["a 1"]}
    write_tables("ali", {**files, "ali.1.gz": gzip.compress(content)})


def write_network(outputs=2, *more):
    contexts = ["model_left_context=1", "model_right_context=0", *more]
    write_tables("exp/configs", {"vars": contexts, "final.config": network_config(outputs)})


@pytest.mark.parametrize(
    ("args", "step", "code"),
    [
        (f"{XVECTOR} --max-frames-per-chunk 300", "get_egs", "speaker-without-chunk"),
        (f"{XVECTOR} --min-frames-per-chunk 400 --max-frames-per-chunk 900", "get_egs", "speaker-without-chunk"),
        (f"{XVECTOR} --num-heldout-utts 240", "get_egs", "too-few-for-subsets"),
        (f"{XVECTOR} --frames-per-iter-diagnostic 999", "get_egs", "option-value"),
        (f"{XVECTOR} --egs.frames-per-eg 8", "setup", "chunks-unfit-for-network"),
        (f"{XVECTOR} --model-left-context 0 --model-right-context 25", "setup", "chunks-unfit-for-network"),
        (f"{XVECTOR} --frames-per-iter 1000000", "setup", "too-many-training-jobs"),
        (f"{XVECTOR} {SIZES} 128", "train", "training-without-minibatch"),
        (f"{XVECTOR} --compute-average-posteriors true", "priors", "priors-without-minibatch"),
        (f"{DNN} --egs.opts '--num-utts-subset 60'", "get_egs", "too-few-for-subsets"),
        (f"{DNN} --egs.opts '--num-utts-subset 10 --nj 13'", "get_egs", "more-jobs-than-speakers"),
        (f"{DNN} --egs.opts '--num-utts-subset 10 --num-frames-diagnostic 7'", "get_egs", "job-without-egs"),
        (f"{DNN} {JOBS} 2", "setup", "too-many-training-jobs"),
        (f"{DNN} {SIZES} 64:256", "combine", "combine-refuses-sizes"),
        (f"{DNN} {SIZES} 64:64", "combine", "combine-refuses-sizes"),
        (f"{DNN} {SIZES} 20=64/40=32", "combine", "combine-refuses-sizes"),
        (f"{DNN} --trainer.prior-subset-size 127", "priors", "priors-without-minibatch"),
        (f"{RNN} --trainer.samples-per-iter 110 --trainer.rnn.num-chunk-per-minibatch 16", "priors", None),
        (f"{RNN} --trainer.optimization.backstitch-training-scale 0.3", "train", "option-value"),
        (f"{RAW} --egs.opts '--num-utts-subset 10 --generate-egs-scp true'", "setup", "option-value"),
        (f"{CHAIN2} --frames-per-chunk 60", "get_egs", "chunks-not-counted"),
        (f"{CHAIN2} --frames-per-job 20000", "get_egs", "too-few-egs-to-split"),
        (f"{CHAIN2} --process-nj 1000", "get_egs", "too-few-egs-to-split"),
        (f"{CHAIN2} --model-left-context 2 --model-right-context 2", "train", "egs-lack-context"),
        (f"{CHAIN2} --minibatch-size 512", "train", "training-without-minibatch"),
        (f"{CHAIN2} --num-epochs 0.1", "train", "no-iterations"),
        (f"{CHAIN2} --num-epochs 0.4", "combine", "nothing-to-combine"),
        (f"{CHAIN2} --num-utts-subset 20", "combine", "combine-without-minibatch"),
    ],
)
def test_each_way_to_die_has_advice_with_which_the_run_finishes(args, step, code):
    result = forecast("data", args)
    assert (result.fails_at, result.findings[0].code) == (step, code or "priors-without-minibatch")
    assert result.advice
    for advice in result.advice:
        cured = forecast("data", f"{args} {shlex.join(advice.args)}")
        assert (cured.outcome, cured.num_minibatches) == ("ok", advice.minibatches)


@pytest.mark.parametrize("args", [XVECTOR, DNN, RNN, RAW, RNN.replace("rnn", "raw-rnn"), CHAIN2])
def test_the_speech_adds_up_and_every_output_is_written(args):
    result = forecast("data", args)
    parts = {name: hours for name, hours in vars(result.speech).items() if name != "total"}
    assert result.outcome == "ok" and sum(parts.values()) == pytest.approx(result.speech.total)
    assert sum(job.egs for job in result.jobs) == sum(archive.egs for archive in result.archives)
    assert run("egs", "data", *shlex.split(args), "--out-dir=out").returncode == 0
    assert Path("out/info/num_archives").read_text() == f"{result.num_archives}\n"
    assert f"Processed {result.archives[0].egs} egs" in Path("out/log/train.0.1.log").read_text()


@pytest.mark.parametrize("args", [XVECTOR, RNN, CHAIN2])
def test_the_report_charts_a_perturbed_run(args):
    run("report", "data", *shlex.split(args), "--speed-perturb=0.9,1.0,1.1", "--out=page.html")
    page = Path("page.html").read_text()
    assert "Egs in each archive" in page and "Where the hours go" in page
    eg_count = sum(job.egs for job in forecast("data", args, ReadSettings(speed_perturb=("0.9", "1.0", "1.1"))).jobs)
    assert f"{eg_count:,} egs from" in page


def test_the_speakers_that_hang_are_named_and_the_offered_filter_cures_it():
    args = f"{XVECTOR} --max-frames-per-chunk 200"
    result = forecast("data", args)
    finding = result.findings[0]
    in_subset = {utt: FRAMES[utt] for utt in result.valid_utts}
    stuck = {utt[:4] for utt in in_subset} - {utt[:4] for utt, frames in in_subset.items() if frames >= 200}
    assert stuck and set(finding.ids) >= stuck and finding.space == "speaker" and not result.exact
    ((_, *command),) = finding.commands
    run(*command)
    assert forecast(command[2], args).outcome == "ok"
    assert any("Python 3" in assumption for assumption in result.assumed)


def test_the_filter_is_offered_in_words_before_the_features_are_made():
    result = forecast("data", f"{XVECTOR} --max-frames-per-chunk 200", ReadSettings(speed_perturb=("0.9", "1.1")))
    hint = result.findings[0].next_step
    assert result.advice and not hint.commands and "--min-frames of the command `filter`" in hint.text


def test_explain_says_that_the_forecast_of_a_hang_has_no_logs():
    run("egs", "data", *shlex.split(XVECTOR), "--max-frames-per-chunk=200", "--out-dir=out")
    assert "out is a forecast in which no job logs anything" in run("explain", "out").stderr


def test_a_last_speaker_that_is_wholly_held_out_is_a_condition():
    for size in range(1, 240):
        write_data("small", dict(list(FRAMES.items())[:size]) | {"s999-0": 500})
        if size > 30 and "s999-0" in (result := forecast("small", f"{XVECTOR} {SIZES} 4")).valid_utts:
            break
    assert "speaker-held-out" in codes(result)
    assert any("an output for each of the" in condition for condition in result.conditions)


def test_lengths_from_vad_are_those_of_the_directory_without_silence():
    voiced = {utt: frames * 2 // 3 for utt, frames in list(FRAMES.items())[1:]}
    with open("vad.ark", "wb") as archive:
        lines = []
        for utt, frames in FRAMES.items():
            archive.write(f"{utt} ".encode())
            lines.append(f"{utt} vad.ark:{archive.tell()}")
            decisions = (frame < voiced.get(utt, 0) for frame in range(frames))
            archive.write(b"\0BFV " + struct.pack(f"<bi{frames}f", 4, frames, *decisions))
    with pytest.raises(DoctorError, match=r"has no vad\.scp"):
        forecast("data", f"{XVECTOR} --lengths-from-vad")
    write_tables("data", {"vad.scp": lines})
    early, later = forecast("data", f"{XVECTOR} --lengths-from-vad"), forecast(write_data("voiced", voiced), XVECTOR)
    assert [(each.egs, each.width) for each in early.archives] == [(each.egs, each.width) for each in later.archives]
    assert early.length_source == "vad.scp" and "--lengths-from-vad" not in early.trainer_args


def test_xvector_training_is_promised_only_with_all_its_inputs():
    with_features()
    source = "Append(Offset(input, 1), input)"
    network = {"vars": ["model_left_context=0", "model_right_context=1"], "final.config": network_config(12, source)}
    write_tables("exp/configs", network)
    args = f"{XVECTOR} {LOCAL} --dir exp --egs.dir exp/egs"
    assert forecast("data", args).headline == "The run will finish"
    write_tables("exp/configs", {"final.config": network_config(11, source)})
    assert "the data has 12 speakers" in forecast("data", args).reason
    Path("data/utt2num_frames").unlink()
    assert "utt2num_frames exists" in forecast("data", args).conditions


@pytest.mark.parametrize("form", ["binary", "text"])
def test_alignments_are_read_as_lattices_are(form):
    with_features()
    write_network()
    utts = list(FRAMES)
    aligned = {utt: frames - {utts[9]: 2, utts[10]: 3}.get(utt, 0) for utt, frames in FRAMES.items() if utt != utts[11]}
    text = "".join(f"{utt} {'1 ' * frames}\n" for utt, frames in aligned.items()).encode()
    write_alignments(alignment_bytes(aligned) if form == "binary" else text)
    result = forecast("data", f"{DNN} {LOCAL} --dir exp --ali-dir ali")
    assert result.headline == "The run will finish" and result.exact
    assert {each.code: list(each.ids) for each in result.findings} == {
        "lattice-length": [utts[10]],
        "lattice-missing": [utts[11]],
    }


def test_faults_of_the_alignments_and_the_network_stop_the_run():
    with_features()
    write_network()
    args = f"{LOCAL} --dir exp --ali-dir ali"
    write_alignments(alignment_bytes(FRAMES)[:-3])
    assert "every alignment archive can be read to its end" in forecast("data", f"{DNN} {args}").conditions
    write_alignments(alignment_bytes(FRAMES, value=9))
    assert codes(forecast("data", f"{DNN} {args}")) == ["model-mismatch"]
    write_alignments(alignment_bytes(FRAMES), jobs=13)
    assert forecast("data", f"{DNN} {args}").fails_at == "setup"
    write_alignments(alignment_bytes(FRAMES))
    assert codes(forecast("data", f"{RNN} {args}")) == ["no-init-config"]


def test_targets_have_to_fit_the_network():
    with_features()
    write_network(3)
    write_tables(".", {"dense.scp": write_matrices("dense.ark", FRAMES, 3), "sparse.ark": alignment_bytes(FRAMES, 2)})
    content = Path("sparse.ark").read_bytes()
    write_tables(
        ".", {"sparse.scp": [f"{utt} sparse.ark:{content.index(utt.encode()) + len(utt) + 1}" for utt in FRAMES]}
    )
    dense, sparse = (f"{RAW} {LOCAL} --dir exp --targets-scp {name}.scp" for name in ("dense", "sparse"))
    sparse += " --use-dense-targets false"
    assert forecast("data", dense).headline == "The run will finish"
    assert codes(forecast("data", sparse)) == ["targets-unfit"]
    write_network(3, "num_targets=3")
    assert forecast("data", sparse).headline == "The run will finish"
    write_network(2, "num_targets=2")
    assert [forecast("data", args).fails_at for args in (dense, sparse)] == ["setup", "get_egs"]


def test_the_length_tolerance_of_raw_trainers_holds_for_the_ivectors():
    lines = write_matrices("iv.ark", {utt: -(-frames // 10) for utt, frames in FRAMES.items()})
    write_tables("iv", {"ivector_online.scp": lines, "ivector_period": [10]})
    result = forecast("data", f"{RAW} --feat.online-ivector-dir iv")
    trained = set(FRAMES) - set(result.valid_utts)
    assert sum(job.skipped for job in result.jobs) == sum(-FRAMES[utt] % 10 > 2 for utt in trained)
    assert result.advice[0].args[-1].endswith("--length-tolerance 100")
    assert not any(job.skipped for job in forecast("data", f"{DNN} --feat.online-ivector-dir iv").jobs)


def test_chain2_says_that_it_trains_on_its_held_out_egs():
    result = forecast("data", f"{CHAIN2} --num-utts-subset 100")
    assert result.findings[-1].code == "validation-in-training" and result.speech.held_out == 0
    assert len(result.valid_utts) == 100 and sum(job.utterances for job in result.jobs) == len(FRAMES)


def test_scripts_can_be_named_with_their_own_options_and_operands():
    status, pasted = ask(
        *shlex.split("""egs steps/chain2/get_raw_egs.sh --srand 2 --frames-per-chunk 60,42 --left-context 1
        data exp lats exp/raw
        steps/chain2/process_egs.sh --nj 3 --stage 0 exp/raw exp/processed
        steps/chain2/randomize_egs.sh --num-blocks 9 --frames-per-job 20000 --srand 5 exp/processed exp/egs
        steps/chain2/train.sh --num_epochs 2 --minibatch-size 32 exp/egs exp""")
    )
    joint = "--raw-srand 2 --frames-per-chunk 60,42 --process-nj 3 --num-blocks 9 --frames-per-job 20000 --num-epochs 2"
    same = forecast("data", f"--trainer-script chain2 --left-context 1 {joint}")
    assert (status, pasted["verdict"].partition(":")[2]) == (0, same.verdict.partition(":")[2])
    assert not any("written" in condition for condition in pasted["conditions"])
    both = "sid/nnet3/xvector/get_egs.sh --num-repeats 3 data egs steps/nnet3/train_raw_dnn.py --dir exp"
    assert forecast(None, both).context.trainer.name == "xvector"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("steps/nnet3/train_tdnn.sh", "train_tdnn.sh' is not modelled"),
        ("steps/nnet3/lstm/train.sh", "lstm/train.sh' is not modelled"),
        ("--trainer-script steps/nnet2/train_pnorm.sh", "train_pnorm.sh' is not modelled"),
        ("--num-blocks 3", "give --trainer-script chain2"),
        (f"{DNN} --egs.frames-per-eg 8,4", "expected a whole number"),
        (f"{DNN} --egs.chunk-width 20", "train_dnn.py refuses it"),
        (f"{CHAIN2} --multilingual-eg true", "not modelled"),
        (f"{XVECTOR} --num-repeats 10000000 --frames-per-iter 1000000000000", "past the limit"),
    ],
)
def test_what_cannot_be_forecast_is_refused_by_name(args, message):
    with pytest.raises(DoctorError, match=message):
        forecast("data", args)


_XVECTOR_RECIPE = """egs=exp/egs
longest=300
sid/nnet3/xvector/get_egs.sh --nj 2 --min-frames-per-chunk 20 --max-frames-per-chunk $longest --num-repeats 8 \\
  --num-heldout-utts 12 data $egs
steps/nnet3/train_raw_dnn.py --stage=-1 --egs.frames-per-eg=1 --egs.dir=$egs --dir=exp \\
  --trainer.optimization.num-jobs-final=1 --trainer.optimization.minibatch-size=16
"""
_CHAIN2_RECIPE = """stage=0
. parse_options.sh
steps/align_fmllr_lats.sh --nj 3 data data/lang exp/gmm exp/lats
if [ $stage -le 1 ]; then
  steps/chain2/get_raw_egs.sh --left-context $(nnet3-info exp/ref.raw) data exp exp/lats exp/raw
  steps/chain2/process_egs.sh --nj 1000 exp/raw exp/processed
  steps/chain2/randomize_egs.sh exp/processed exp/egs
fi
steps/chain2/train.sh --num-epochs 2 exp/egs exp
"""


def test_a_recipes_calls_are_joined_and_advice_names_the_line_and_the_scripts_own_option():
    write_tables("local", {"xvector.sh": _XVECTOR_RECIPE, "chain2.sh": _CHAIN2_RECIPE})
    result = forecast(None, "--recipe local/xvector.sh")
    assert result.findings[0].code == "speaker-without-chunk"
    assert (result.advice[0].edits[0].option, result.advice[0].edits[0].line) == ("--max-frames-per-chunk", 2)
    assert run("egs", "--recipe", "local/xvector.sh", *result.advice[0].args).returncode == 0
    result = forecast("data", "--recipe 'local/chain2.sh --stage 2' --model-left-context 5 --model-right-context 0")
    assert len(result.jobs) == 3 and [mode.rule.code for mode in result.failures] == ["too-few-egs-to-split"]
    assert str(result.advice[0].edits[0]) == "change --nj to `1` at local/chain2.sh:6"


def test_a_verdict_says_that_the_recipe_filters_the_given_directory_in_place():
    cut = "utils/filter_scp.pl long data/utt2spk > data/utt2spk.new\nmv data/utt2spk.new data/utt2spk\n"
    write_tables("local", {"plain.sh": _XVECTOR_RECIPE, "cut.sh": cut + _XVECTOR_RECIPE})
    assert "edits" not in forecast(None, "--recipe local/plain.sh").verdict
    result = forecast(None, "--recipe local/cut.sh")
    assert result.verdict.endswith("(if the recipe's edits of the data, up to local/cut.sh:2, have been made)")
    assert "data is as the recipe leaves it after its last edit, at local/cut.sh:2" in result.assumed
    other = forecast(write_data("other", FRAMES), "--recipe local/cut.sh")
    assert "recipe-step-not-modelled" in codes(other) and "other takes the place of data" in other.assumed


def test_of_several_trainers_in_a_recipe_chain_is_taken_unless_another_is_asked_for():
    calls = ["steps/nnet3/train_dnn.py --dir a --feat-dir data", "steps/nnet3/chain/train.py --dir b --feat-dir data"]
    write_tables("local", {"run.sh": calls})
    asked = ("", "--trainer-script dnn", "--dir a")
    names = [forecast(None, f"--recipe local/run.sh {beside}").context.trainer.name for beside in asked]
    assert names == ["chain", "dnn", "dnn"]


@pytest.mark.parametrize(("args", "is_needed"), [(XVECTOR, False), (DNN, True)])
def test_only_speech_recognition_needs_transcripts(args, is_needed):
    Path("data/text").unlink(missing_ok=True)
    _, result = ask("check", "data", "--level", "tables", "--no-wav", *shlex.split(args))
    assert [finding["code"] for finding in result["findings"]] == ["table-missing"] * is_needed
