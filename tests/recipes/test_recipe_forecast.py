"""--recipe as a user meets it."""

import subprocess
import sys

import pytest
from recipes_support import BY_HAND, FEATURES, RUN_TDNN, SCRIPT, TRAIN, read, values, write_corpus, write_recipe
from support import ask, codes, run, write_tables

from kaldi_doctor import DoctorError, ReadSettings, check, forecast

PERTURBED = ReadSettings(speed_perturb=("0.9", "1.0", "1.1"), feat_config="conf/mfcc_hires.conf")


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(write_recipe(tmp_path))
    write_corpus(tmp_path / "data/train")
    return tmp_path


def counts(result):
    return result.num_utts, result.jobs, result.archives, result.combine, result.num_iters


def from_recipe(options="", *beside, directory="data/train"):
    return forecast(directory, ["--recipe", f"{SCRIPT} {options}", *beside])


def test_the_first_day_gives_the_forecast_of_the_options_by_hand(here):
    result = from_recipe()
    assert counts(result) == counts(forecast("data/train", BY_HAND, PERTURBED))
    assert (result.outcome, result.exact, result.recipe.gaps) == ("ok", True, [])
    assert counts(from_recipe(directory=None)) == counts(result)
    assert counts(check("data/train", chain=f"--recipe {SCRIPT}").forecast) == counts(result)


def test_each_value_has_the_line_that_sets_it(here):
    recipe = ask("egs", "data/train", "--recipe", f"{SCRIPT} --epochs 2")[1]["recipe"]
    places = {value["option"]: (value["value"], value["file"], value["line"]) for value in recipe["values"]}
    assert (recipe["file"], recipe["line"]) == (SCRIPT, 34)
    assert places["--egs.chunk-width"] == ("140,100,160", SCRIPT, 5)
    assert places["--trainer.frames-per-iter"] == ("200000", SCRIPT, 36)
    assert places["--trainer.num-epochs"] == ("2", "--recipe", None)
    assert places["--cmd"] == ("run.pl", "cmd.sh", 1)
    assert places["--lat-nj"] == ("6", "local/nnet3/features.sh", 8)
    assert places["--speed-perturb"] == ("0.9,1.0,1.1", "local/nnet3/features.sh", 6)
    assert places["--feat-config"] == ("conf/mfcc_hires.conf", "local/nnet3/features.sh", 12)
    assert places["--model-left-context"] == ("5", SCRIPT, 25)


def test_the_text_and_the_page_show_what_was_read(here):
    write_recipe(here, script=RUN_TDNN.replace("--stage -10", "--reporting.email '<b>me'"))
    assert "       5  --egs.chunk-width 140,100,160\n" in run("egs", "data/train", "--recipe", SCRIPT).stdout
    run("report", "data/train", "--recipe", SCRIPT)
    page = (here / "report.html").read_text()
    assert f"--egs.chunk-width 140,100,160</code> from {SCRIPT}:5" in page
    assert "&lt;b&gt;me" in page


def test_options_beside_it_win_over_the_scripts_options_and_its_config(here):
    write_tables(here, {"my.conf": ["epochs=7", "widths=150", "sizes=8"]})
    result = from_recipe("--widths 120 --config my.conf", "--trainer.num-chunk-per-minibatch", "4", "--nj", "3")
    assert (result.run.options.num_epochs, result.chunk_widths, result.minibatch_rule) == (7, (120,), "4")
    assert len(result.jobs) == 3


@pytest.mark.parametrize("stage", [7, 9])
def test_skipped_stages_still_tell_how_the_inputs_are_made(here, stage):
    assert counts(from_recipe(f"--stage {stage}")) == counts(from_recipe())


def test_a_script_is_read_from_any_directory(here, monkeypatch):
    expected = counts(from_recipe())
    monkeypatch.chdir(here / "conf")
    assert counts(forecast("../data/train", ["--recipe", f"../{SCRIPT}"])) == expected


@pytest.mark.parametrize("name", ["data/train_sp", "data/elsewhere"])
def test_a_perturbed_directory_is_not_perturbed_again(here, name):
    write_corpus(here / name, ("", "sp0.9-", "sp1.1-"))
    result = from_recipe(directory=name)
    assert (result.num_utts, result.exact) == (2100, True)


def test_perturbation_by_hand_and_the_prefix_of_the_original(here):
    line = "utils/data/perturb_data_dir_speed_3way.sh data/$corpus data/${corpus}_sp"
    write_recipe(here, features=FEATURES.replace("3way.sh", "3way.sh --always-include-prefix true"))
    result = from_recipe()
    assert {utt[:6] for utt in result.valid_utts} == {"sp0.9-", "sp1.0-", "sp1.1-"}
    by_hand = """for f in 0.9 1.1; do utils/perturb_data_dir_speed.sh $f data/$corpus data/t$f; done
        utils/copy_data_dir.sh --spk-prefix sp1.0- --utt-prefix sp1.0- data/$corpus data/t1
        utils/combine_data.sh --extra-files utt2uniq data/${corpus}_sp data/t{0.9,1,1.1}; rm -r data/t1"""
    write_recipe(here, features=FEATURES.replace(line, by_hand))
    assert counts(from_recipe()) == counts(result)


@pytest.mark.parametrize(
    "step",
    [
        "utils/data/combine_short_segments.sh data/train_sp 1.55 data/train_sp_hires",
        "utils/subset_data_dir.sh --first data/train_sp 900 data/train_sp_hires",
        "python3 local/mine.py --snr=5 data/train_sp data/train_sp_hires",
        "utils/combine_data.sh data/train_sp_hires data/train_sp data/more",
        "probe && utils/copy_data_dir.sh data/train_sp data/train_sp_hires",
        "cp -r data/train_sp data/train_sp_hires; head data/train_sp/utt2spk >data/train_sp_hires/utt2spk",
    ],
)
def test_a_step_that_is_not_modelled_is_said_and_nothing_is_exact(here, step):
    write_recipe(
        here, features=FEATURES.replace("utils/copy_data_dir.sh data/${corpus}_sp data/${corpus}_sp_hires", step)
    )
    result = from_recipe()
    (finding,) = (each for each in result.findings if each.code == "recipe-step-not-modelled")
    assert (finding.file, finding.line, result.num_utts) == ("local/nnet3/features.sh", 11, 2100)
    assert not (result.exact or result.jobs[0].exact or result.combine.exact)
    assert "an estimate" in result.verdict


def test_what_is_unknown_is_named_with_its_option(here):
    (here / "local/nnet3/features.sh").unlink()
    result = from_recipe()
    hints = " ".join(finding.hint for finding in result.findings if finding.code == "recipe-unresolved")
    assert all(option in hints for option in ("--lat-nj", "--speed-perturb", "--feat-config"))
    assert not result.exact
    assert forecast("data/train", ["--recipe", SCRIPT, "--lat-nj", "6"], PERTURBED).exact


def test_no_forecast_is_made_without_an_option_that_decides_the_counts(here):
    write_recipe(here, script=RUN_TDNN.replace("140,100,160", "$(cat exp/old/width)"))
    with pytest.raises(DoctorError, match=rf"{SCRIPT}:5.*exp/old/width.*give --egs.chunk-width beside"):
        from_recipe()
    assert from_recipe("", "--egs.chunk-width", "90").chunk_widths == (90,)
    write_tables(here, {"exp/old/width": ["60"]})
    assert from_recipe().chunk_widths == (60,)


def test_advice_names_the_line_and_works_there(here):
    write_recipe(here, script=(script := RUN_TDNN.replace("sizes=32,16", "sizes=2048")))
    result = from_recipe()
    (edit,) = result.advice[0].edits
    assert (result.outcome, edit.option, edit.where) == ("fails", "--trainer.num-chunk-per-minibatch", f"{SCRIPT}:6")
    assert edit.where in result.findings[0].hint
    write_recipe(here, script=script.replace("sizes=2048", f"sizes={edit.value}"))
    assert from_recipe().outcome == "ok"


@pytest.mark.parametrize(
    ("saved", "cause"), [(RUN_TDNN.replace("\n", "\r\n"), "CRLF"), ("\ufeff" + RUN_TDNN, "BOM")], ids=["crlf", "bom"]
)
def test_a_script_saved_on_windows_gives_the_same_counts_and_names_the_cause(here, saved, cause):
    expected = counts(from_recipe())
    write_recipe(here, script=saved)
    result = from_recipe()
    assert counts(result) == expected
    assert [cause in each.message for each in result.findings if each.code == "recipe-stops"] == [True]
    assert any(SCRIPT in condition for condition in result.conditions)


@pytest.mark.parametrize(
    "fault",
    [("--corpus $corpus", "--corpus $corpus --mic ihm"), ("net=exp/", "net=$typo./exp/"), ("--dir $net", "# a")],
)
def test_a_line_at_which_bash_would_stop_is_a_condition(here, fault):
    write_recipe(here, script=RUN_TDNN.replace(*fault))
    assert "recipe-stops" in codes(from_recipe())


@pytest.mark.parametrize(
    ("options", "problem"),
    [("--epoch 3", "no option '--epoch'; did you mean --epochs"), ("--epochs=3", "write '--epochs 3'"), ("'", "quot")],
)
def test_options_that_the_script_refuses_are_refused(here, options, problem):
    with pytest.raises(DoctorError, match=problem):
        from_recipe(options)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (f"w=wide\n{TRAIN} --egs.chunk-width $w", "run.sh:1: --egs.chunk-width 'wide'"),
        (f"\n{TRAIN} --trainer.num-epochs $typo --stage 0", "run.sh:2: --trainer.num-epochs gets no value"),
        ("steps/nnet3/chain/train_tdnn.sh a b", "run.sh:1: trains with 'steps/nnet3/chain/train_tdnn.sh'"),
        (f"# {TRAIN}\necho {TRAIN}", "reaches no call"),
        (f"\nexit 0\n{TRAIN}", "it exits at line 2"),
        (f"{TRAIN} \\ \n --stage 0", "run.sh:1: blanks after the backslash"),
        (f"if true;\xa0then\n{TRAIN}\nfi", "line 1 has a Unicode space"),
        (f"cat <<END\nEND \n{TRAIN}", "blanks around its 'END'"),
    ],
)
def test_a_fault_names_its_line(tmp_path, text, problem):
    with pytest.raises(DoctorError, match=problem):
        read(tmp_path, text)


@pytest.mark.parametrize("start", ["python3 -u", "nohup", "$train_cmd --gpu 1 log/train.log", "X=1 exec"])
def test_the_trainer_is_found_behind_a_launcher(tmp_path, start):
    recipe = read(tmp_path, f"train_cmd=queue.pl\n{start} {TRAIN} --trainer.srand 3 2>&1 | tee log &")
    assert values(recipe)["--trainer.srand"] == "3"


def test_dir_chooses_among_several_calls(tmp_path):
    text = f"for n in 1 2; do {TRAIN}$n --trainer.srand $n; done"
    assert "--dir" in [gap.option for gap in read(tmp_path, text).gaps]
    assert values(read(tmp_path, text, "--dir", f"{tmp_path}/exp/net2"))["--trainer.srand"] == "2"


def test_a_value_that_rests_on_a_missing_file_or_a_gpu_says_so(tmp_path):
    text = f"a=1 b=1; [ -f conf/big ] && a=2; cuda-compiled || b=2; {TRAIN} --trainer.srand $a$b"
    recipe = read(tmp_path, text)
    assert values(recipe)["--trainer.srand"] == "11"
    assert ["conf/big" in recipe.premises[0], "CUDA" in recipe.premises[1]] == [True, True]


def test_lattices_on_disk_count_unless_the_recipe_makes_them_again(here):
    write_tables(here, {"exp/chain/lats/num_jobs": ["3"]})
    assert (len(from_recipe("--stage 7").jobs), len(from_recipe().jobs)) == (3, 6)


WATCHED = """
import os, sys
from kaldi_doctor import forecast
def watch(event, args):
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    starts = event.startswith(("subprocess.", "os.exec", "os.fork", "os.posix_spawn", "os.system", "socket."))
    if writes or starts or event in ("os.mkdir", "os.remove", "os.rename", "os.chdir"):
        print(event, args)
sys.addaudithook(watch)
print(forecast("data/train", "--recipe local/chain/run_tdnn.sh").num_utts)
"""


def test_nothing_is_run_or_written(here):
    traps = """touch ran; a=$(touch ran) b=`touch ran`; echo >ran; eval 'mkdir ran'; rm -r conf/../data/train/text
        cat <(touch ran); ./trap.sh; . ./trap.sh; bash -c 'touch ran'; sed -i d cmd.sh; trap 'touch ran' EXIT
        c=$(python3 -c 'print(open("ran", "w"))'); d=$(awk 'BEGIN {print system("touch ran")}'); : $((x[$(touch ran)]))
    """
    write_recipe(here, script=RUN_TDNN.replace("set -euo pipefail", traps))
    write_tables(here, {"trap.sh": "#!/bin/sh\ntouch ran\n"})
    (here / "trap.sh").chmod(0o755)

    def files():
        return {path: path.is_file() and path.read_bytes() for path in here.rglob("*")}

    before = files()
    assert subprocess.check_output([sys.executable, "-B", "-c", WATCHED], text=True) == "2100\n"
    assert files() == before


def test_the_reader_is_loaded_only_for_a_recipe(here):
    code = "import sys, kaldi_doctor as k; k.forecast('data/train'); print([m for m in sys.modules if '.shell.' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_a_call_that_makes_the_egs_and_one_that_goes_on_are_one_run(tmp_path):
    first = f"{TRAIN} --stage -10 --exit-stage 0 --egs.chunk-width 150"
    recipe = read(tmp_path, f"{first}\n{TRAIN} --stage 0 --trainer.num-epochs 3")
    found = values(recipe)
    assert (found["--stage"], found["--egs.chunk-width"], found["--trainer.num-epochs"]) == ("-10", "150", "3")
    assert "--exit-stage" not in found


def test_the_job_count_is_followed_through_the_steps_of_a_run_sh(tmp_path):
    steps = """steps/align_si.sh --nj 9 data/train data/lang exp/mono exp/ali
        steps/train_sat.sh 20 200 data/train data/lang exp/ali exp/sat
        steps/align_fmllr_lats.sh --nj `cat exp/sat/num_jobs` data/train data/lang exp/sat exp/lats"""
    assert values(read(tmp_path, f"{steps}\n{TRAIN}"))["--lat-nj"] == "9"


def test_configs_on_disk_count_unless_the_recipe_writes_others(here):
    stale = ["input name=input dim=40", "output-layer name=output dim=9"]
    write_tables(here / "exp/chain/net/configs", {"network.xconfig": stale, "vars": ["not a setting"]})
    assert (from_recipe("--stage 7").outcome, from_recipe().outcome) == ("fails", "ok")
