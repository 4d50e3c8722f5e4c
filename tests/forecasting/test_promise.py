"""A run is promised to finish only when nothing is left: each way to stop is a failure or a condition."""

import gzip
import random
import shlex
import shutil
from pathlib import Path

import pytest
from chain_support import (
    RUN_FRAMES,
    SOUND_RUN,
    egs_bytes,
    graph_bytes,
    lattice_bytes,
    network_config,
    text_model,
    text_tree,
    write_matrices,
    write_sound_run,
    write_stopped_run,
)
from support import codes, write_tables

from kaldi_doctor import forecast, write_report
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.inputs import reused_egs
from kaldi_doctor.forecasting.inputs.network_files import read_config
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.render.forecast import forecast_lines
from kaldi_doctor.render.forecast_dir import write_forecast

OPTIMIZATION = "--trainer.optimization"
BACKWARDS = dict(list(RUN_FRAMES.items())[40::-1]) | RUN_FRAMES
SPEAKERS = dict.fromkeys(("s000", "s001", "s002", "s003"), 2)
CONFIG = "exp/configs/final.config"


@pytest.fixture(autouse=True)
def recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sound_run()


def told(options="", files=None):
    """A file that is given as None is removed."""
    for name, content in (files or {}).items():
        if content is None:
            Path(name).unlink()
        else:
            write_tables(".", {name: content() if callable(content) else content})
    return forecast("data", [*SOUND_RUN, *shlex.split(options)])


@pytest.mark.parametrize(
    ("options", "files"),
    [
        ("", {}),
        ("", {"data/utt2dur": [f"{utt} {frames / 100} " for utt, frames in RUN_FRAMES.items()]}),
        ("--feat.cmvn-opts=--norm-means=false", {"data/cmvn.scp": None}),
        ("--trainer.dropout-schedule 'a*=0,0@0.2,0.5@0.5,0 b*=0,0.1'", {}),
        (f"{OPTIMIZATION}.proportional-shrink 150 {OPTIMIZATION}.initial-effective-lrate 0.003", {}),
        ("--trainer.add-option=--optimization.memory-compression-level=2 --cmd 'utils/run.pl --mem 4G'", {}),
        ("", {CONFIG: network_config(source="Append(input, IfDefined(Offset(last, -9)))")}),
    ],
)
def test_a_sound_run_is_promised(options, files):
    result = told(options, files)
    assert (result.headline, result.conditions, codes(result), result.exact) == ("The run will finish", [], [], True)


@pytest.mark.parametrize(
    ("step", "code", "options", "files"),
    [
        ("train", "dropout-schedule", "--trainer.dropout-schedule 0,0.5@0.5", {}),
        ("train", "dropout-schedule", "--trainer.dropout-schedule 0,0.1@0.7,0.2,0", {}),
        ("train", "dropout-schedule", "--trainer.dropout-schedule '0, 0.1'", {}),
        ("train", "shrink-too-large", f"{OPTIMIZATION}.proportional-shrink 2500", {}),
        ("train", "option-value", f"{OPTIMIZATION}.final-effective-lrate 0", {}),
        ("train", "option-value", "--chain.leaky-hmm-coefficient 0", {}),
        ("train", "option-value", f"{OPTIMIZATION}.momentum 0.5 {OPTIMIZATION}.backstitch-training-scale 0.3", {}),
        ("train", "option-value", "--trainer.add-option=--nonsense", {}),
        ("setup", "option-value", f"{OPTIMIZATION}.max-models-combine 0", {}),
        ("setup", "option-value", "--chain.lm-opts=--ngram-order=2", {}),
        ("get_egs", "option-value", "--chain.left-tolerance 0 --chain.right-tolerance 1", {}),
        ("get_egs", "option-value", "--feat.cmvn-opts=--config=c", {"c": ["--norm-vars # on", "--norm-means=f"]}),
        ("train", "network-output", "--chain.xent-regularize 0.1", {}),
        ("train", "network-output", "", {CONFIG: network_config(pdfs=3)}),
        ("train", "network-vars", "", {CONFIG: network_config(source="Offset(Offset(input, 1), 1)")}),
        ("setup", "network-vars", "", {"exp/configs/vars": ["model_left_context=1"]}),
        ("setup", "model-damaged", "", {"tree/tree": text_tree(2)[:-9]}),
        ("setup", "model-damaged", "--trainer.input-model tree/final.mdl", {}),
        ("get_egs", "model-damaged", "", {"lats/final.mdl": b""}),
        ("combine", "option-value", f"{OPTIMIZATION}.max-objective-evaluations 0", {}),
        ("train", "option-value", "--egs.chunk-width 3", {}),
        ("get_egs", "lattices-unreadable", "", {"lats/lat.1.gz": gzip.compress(lattice_bytes(RUN_FRAMES))[:-4]}),
        ("get_egs", "data-unfit-for-egs", "", {"data/cmvn.scp": lambda: write_matrices("cmvn.ark", SPEAKERS, 3) * 2}),
        ("setup", "exp-dir-unusable", "--dir tree", {}),
        ("setup", "model-mismatch", "", {"tree/tree": text_tree(5)}),
        ("get_egs", "read-out-of-order", "", {"lats/lat.1.gz": gzip.compress(lattice_bytes(BACKWARDS))}),
        ("get_egs", "read-out-of-order", "", {"data/feats.scp": lambda: write_matrices("feats.ark", BACKWARDS)}),
        ("get_egs", "cmvn-unusable", "", {"data/cmvn.scp": lambda: write_matrices("cmvn.ark", SPEAKERS, 14)}),
    ],
)
def test_what_the_inputs_show_fails_the_run(step, code, options, files):
    result = told(options, files)
    assert (result.fails_at, codes(result)[0]) == (step, code)
    for advice in result.advice:
        assert told(f"{options} {shlex.join(advice.args)}").headline == "The run will finish"


@pytest.mark.parametrize(
    ("code", "options", "files"),
    [
        ("input-missing", "--tree-dir tre", {}),
        ("input-missing", "", {"tree/phones.txt": None}),
        ("input-missing", "", {CONFIG: [*network_config(), "component name=lda matrix=gone.mat"]}),
        ("option-misspelt", "--trainer.num_epochs 2", {}),
        ("option-misspelt", "--feat.cmvn-opts --norm-means=false", {}),
        ("path-not-plain", "--tree-dir 'my tree'", {}),
        ("stage-skips-setup", "--stage -5", {}),
        ("cmvn-not-made", "", {"data/cmvn.scp": None}),
        ("cmvn-unusable", "", {"cmvn.ark": None}),
        ("features-not-at-hand", "", {"feats.ark": None}),
        ("model-mismatch", "", {"lats/phones.txt": ["<eps> 0", "b 1"]}),
        ("data-unfit-for-egs", "", {f"data/split1/1/{name}": "old" for name in ("feats.scp", "utt2spk", "cmvn.scp")}),
        ("data-unfit-for-egs", "", {"data/utt2uniq": ["nobody 1"]}),
        ("lattices-unreadable", "", {"lats/lat.1.gz": gzip.compress(b"utt\n0 1 1 0,0,2_1\n1\n\n")}),
        ("network-config", "", {CONFIG: network_config(source="input")}),
        ("network-config", "", {CONFIG: network_config(source="Append(input, lost)")}),
        ("exp-dir-unusable", "", {"exp/srand": ""}),
        (None, "", {"lats/num_jobs": b"1\r\n"}),
        (None, "", {"data/text": ["a b", "", "c d"]}),
        (None, "--cmd queue.pl", {}),
        (None, "--use-gpu wait", {}),
        (None, "--lat-nj 2", {}),
        (None, "--trainer.add-option=--xent-regularize=0.1", {}),
    ],
)
def test_what_is_not_there_or_not_checked_is_a_condition(code, options, files):
    result = told(options, files)
    assert result.outcome == "ok" and result.jobs and result.conditions
    assert code in codes(result) if code else not codes(result)
    text = " ".join(forecast_lines(result))
    assert "will finish" not in text and all(condition in text for condition in result.conditions)


def test_features_that_were_not_opened_are_a_condition():
    assert "the features can be read" in forecast("data", SOUND_RUN, ReadSettings(level="tables")).conditions


def test_the_page_promises_no_more_than_the_terminal():
    write_report("data", "report.html", chain=[*SOUND_RUN, "--cmd=slurm.pl", "--use-gpu=yes"])
    page = Path("report.html").read_text()
    assert "slurm.pl can start the jobs" in page and "will finish" not in page and "would finish" not in page


def test_a_gmm_topology_makes_the_counts_estimates():
    files = {"tree/final.mdl": text_model(states=3), "tree/tree": text_tree(3), CONFIG: network_config(pdfs=3)}
    result = told("", files)
    assert (codes(result), result.exact, len(result.conditions)) == (["tree-topology"], False, 1)
    one_to_one = "--chain.frame-subsampling-factor 1 --chain.alignment-subsampling-factor 1"
    assert told(one_to_one, {"lats/final.mdl": text_model(states=3)}).conditions == []


def test_a_job_stops_at_the_first_lattice_that_is_out_of_order():
    sound, utts = told(), list(RUN_FRAMES)
    place = next(place for place in range(40, 79) if place not in {*sound.run.held.valid, *sound.run.held.train_subset})
    utts.insert(place + 1, utts.pop(place))
    result = told("", {"lats/lat.1.gz": gzip.compress(lattice_bytes({utt: RUN_FRAMES[utt] for utt in utts}))})
    assert (result.outcome, result.exact, result.conditions) == ("ok", False, ["the lattices are in sorted order"])
    assert result.jobs[0].egs < 0.7 * sound.jobs[0].egs


def test_a_speaker_without_statistics_yields_no_egs():
    result = told("", {"data/cmvn.scp": Path("data/cmvn.scp").read_text().splitlines()[1:]})
    (finding,) = (found for found in result.findings if found.code == "egs-without-features")
    assert finding.file == "data/cmvn.scp" and {utt[:4] for utt in finding.ids} == {"s000"}


@pytest.mark.parametrize(
    "options",
    ["--use-gpu maybe", "--cleanup no", "--chain.xent-regularize x", "--egs.opts '--lattice-lm-scale 1'"],
)
def test_values_that_the_scripts_refuse_are_refused(options):
    with pytest.raises(DoctorError, match="expected"):
        told(options)


def test_flat_start_refuses_the_options_that_only_train_py_has():
    with pytest.raises(DoctorError, match=r"'--lat-dir'; train_e2e\.py refuses it"):
        told("--trainer-script e2e")


def test_advice_brings_back_what_a_later_egs_opts_dropped():
    result = told("--egs.opts '--constrained false'")
    assert result.fails_at == "get_egs" and "option-without-effect" in codes(result)
    assert result.advice[0].args == ["--egs.opts", "--num-utts-subset 10 --constrained false"]


class TestReusedEgs:
    @pytest.fixture(autouse=True)
    def stopped(self):
        write_stopped_run()

    @pytest.mark.parametrize("options", ["--egs.dir exp/egs", "--stage -2", "--stage 4"])
    def test_the_counts_are_those_on_disk(self, options):
        result = told(f"{options} --trainer.frames-per-iter 500")
        assert [(each.egs, each.minibatches) for each in (*result.archives, result.combine)] == [
            (40, 5),
            (20, 2),
            (12, 1),
        ]
        assert (result.num_iters, result.jobs, result.exact, result.conditions) == (12, [], True, [])
        write_forecast(result, Path("out"))
        write_report("data", "report.html", chain=[*SOUND_RUN, *options.split()])
        assert "60 egs from an earlier run" in Path("report.html").read_text()

    def test_archives_past_the_allowance_are_estimated_from_their_size(self, monkeypatch):
        monkeypatch.setattr(reused_egs, "_ARCHIVE_BYTES_COUNTED", 1)
        result = told("--stage 4")
        assert (result.archives[1].egs, result.exact, len(result.conditions)) == (20, False, 1)
        assert forecast("data", [*SOUND_RUN, "--stage=4"], ReadSettings(level="full")).exact

    @pytest.mark.parametrize(
        ("step", "code", "options", "files"),
        [
            ("train", "egs-gone", "--stage 4", {"exp/egs/cegs.2.ark": None}),
            ("combine", "egs-gone", "--stage 4", {"exp/egs/combine.cegs": None}),
            ("train", "model-damaged", "--stage 4", {"exp/den.fst": graph_bytes(3)[:-5]}),
            ("train", "no-model-to-resume", "--stage 7", {}),
            ("setup", "egs-dir-mismatch", "--stage 4 --egs.chunk-left-context-initial 0", {}),
            ("train", "egs-dir-mismatch", "--stage -1", {"exp/egs/combine.cegs": egs_bytes(12, pdfs=9)}),
            ("train", "training-without-minibatch", "--stage 4", {"exp/egs/cegs.2.ark": egs_bytes(8)[:-5]}),
            ("combine", "combine-without-minibatch", "--stage 4 --trainer.num-chunk-per-minibatch 16", {}),
            ("setup", "too-many-training-jobs", f"--stage 4 {OPTIMIZATION}.num-jobs-final 7", {}),
        ],
    )
    def test_failures_and_advice_that_keeps_the_egs(self, step, code, options, files):
        result = told(options, files)
        assert (result.fails_at, codes(result, "error")) == (step, [code])
        for advice in result.advice:
            assert not any(arg.startswith("--egs.") or "frames-per-iter" in arg for arg in advice.args)
            assert told(f"{options} {shlex.join(advice.args)}").headline == "The run will finish"

    def test_combine_alone_needs_no_archives(self):
        shutil.copy("exp/4.mdl", "exp/12.mdl")
        result = told("--stage 12", {"exp/egs/cegs.1.ark": None, "exp/egs/cegs.2.ark": None})
        assert (result.headline, result.speech) == ("The run will finish", None)

    @pytest.mark.parametrize("seed", range(25))
    def test_no_damaged_file_crashes_the_forecast(self, seed):
        rng = random.Random(seed)
        for path in rng.sample(sorted(p for top in ("exp", "tree", "lats") for p in Path(top).rglob("*.*")), 4):
            content = path.read_bytes()
            cut = rng.randrange(len(content) + 1)
            path.write_bytes(rng.choice([content[:cut], content[cut:], content[:cut] + b"9" + content[cut + 1 :]]))
        result = told(f"--stage {rng.choice([-10, -4, -1, 4])}")
        assert result.verdict in next(forecast_lines(result)) and result.failed == bool(result.fails_at)


@pytest.mark.parametrize("seed", range(10))
def test_the_context_of_a_stack_of_layers_is_the_sum_of_their_offsets(seed):
    rng, lines, below, context = random.Random(seed), ["input-node name=input dim=2"], "input", (0, 0)
    for layer in range(rng.randint(1, 6)):
        left, right, name = rng.randint(0, 4), rng.randint(0, 4), f"layer{layer}"
        offsets, source = "0", f"Append(Offset({below}, {-left}), Scale(0.5, Offset({below},{right})))"
        if rng.random() < 0.5:
            offsets, source = f"{-left},{right}", f"Sum({below}, IfDefined(Offset({name}, -7)))"
        lines += [
            f"component name={name} time-offsets={offsets} dim=5",
            f"component-node name={name} component={name} input={source}",
        ]
        below, context = name, (context[0] + left, context[1] + right)
    write_tables(".", {CONFIG: [*lines, f"output-node name=output input={below}"]})
    network = read_config(Path(CONFIG))
    assert (network.least_context, network.outputs["output"].dim) == (context, 5)
