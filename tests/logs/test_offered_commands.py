"""The commands that `explain` offers run as they are, and the repairs among them make the failed step succeed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from lang_support import write_dictionary, write_lang
from logs_support import SAMPLES, explain_text
from support import codes, kaldi_recipe, need, speaker_tables, write_tables, write_wav

from kaldi_doctor.logs.all_signatures import SIGNATURES
from kaldi_doctor.logs.explain import explain

UTTS = ["a-1", "a-2", "b-1", "b-2"]
UNSORTED = "utils/validate_data_dir.sh: file data/train/text is not sorted or has duplicates\n"


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    """The working directory, with healthy data whose audio has relative paths."""
    folder = tmp_path / "recipe"
    for seed, utt in enumerate(UTTS):
        write_wav(folder / f"{utt}.wav", 16000, seed=seed)
    tables = {"wav.scp": [f"{utt} {utt}.wav" for utt in UTTS], "text": [f"{utt} yes no" for utt in UTTS]}
    write_tables(folder / "data/train", speaker_tables(UTTS) | tables)
    write_tables(folder, {"conf/mfcc.conf": "", "path.sh": ""})
    write_dictionary(folder / "data/dict")
    write_lang(folder / "data/lang")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return folder


def execute(command):
    return subprocess.run(command, capture_output=True, text=True)


def shell(script, data_dir="data/train"):
    """Run a step, and leave its command line and output in step.log."""
    line = f"export LC_ALL=C; data={data_dir}; exec > step.log 2>&1; set -x; {script}"
    return subprocess.run(["bash", "-c", line]).returncode


def test_every_command_of_every_sample_is_offered_and_accepted(recipe):
    templates = {signature.name: signature.commands for signature in SIGNATURES}
    offered = {}
    for name, text in SAMPLES:
        for data_dir in re.findall(r"(?<![\w/])(?:data|dump/raw)/(?!lang|dict)\w+", text):
            if not os.path.exists(data_dir):
                shutil.copytree("data/train", data_dir)
        commands = explain_text(recipe, f"# a.sh data/train data/lang\n{text}").findings[0].commands
        own = [each for each in templates[name] if each.line.startswith("kaldi-doctor ")]
        assert sum(not each.when for each in own) <= len(commands) <= len(own), name
        offered |= dict.fromkeys(map(tuple, commands))
    for command in offered:
        done = execute(command)
        assert done.returncode == 0 or (done.returncode, done.stderr) == (1, ""), (command, done.stderr)
        for copy in recipe.rglob("*_clean"):
            shutil.rmtree(copy)


def test_the_rule_and_the_command_are_both_readable(recipe):
    finding = explain_text(recipe, UNSORTED).findings[0]
    assert finding.hint.endswith(
        "caught before a run by the rule unsorted, duplicate-line, conflicting-lines or byte-order-mark. "
        "This command sorts the tables and removes repeated lines: kaldi-doctor fix data/train"
    )


@pytest.mark.parametrize(("table", "shown"), [("text", "DATA_DIR"), ("data/gone/text", "data/gone")])
def test_without_the_directory_the_prose_says_what_to_run(recipe, table, shown):
    finding = explain_text(recipe, UNSORTED.replace("data/train/text", table)).findings[0]
    assert finding.commands == []
    assert f"`kaldi-doctor fix {shown}` sorts" in finding.hint


def test_a_filter_is_not_offered_over_an_existing_directory(recipe):
    (recipe / "data/train_clean").mkdir()
    finding = explain_text(recipe, "data/train\nAssertionError: choose a window size 400 that is [2, 9]").findings[0]
    assert finding.commands == [["kaldi-doctor", "check", "data/train"]]


@pytest.mark.parametrize("data_dir", ["data/train", "{recipe}/data/train"])
def test_a_command_runs_in_the_recipe_from_any_working_directory(recipe, tmp_path, monkeypatch, data_dir):
    write_tables(
        recipe, {"exp/log/a.log": f"Error: in {data_dir.format(recipe=recipe)}, text contains illegal symbol #0"}
    )
    write_tables(tmp_path, {"data/train/utt2spk": "of another recipe"})
    monkeypatch.chdir(tmp_path)
    [command] = explain("recipe/exp").findings[0].commands
    assert command[:3] == ["env", "-C", "recipe"]
    assert execute(command).returncode == 0  # so it found the audio


@pytest.mark.parametrize(("name", "argument"), [("d;x$y", "d;x$y"), ("--help", "./--help"), ("{lang}", "{lang}")])
def test_text_from_a_log_stays_one_argument(recipe, name, argument):
    text = f"utils/validate_data_dir.sh: Error: in {name}, text contains illegal symbol #0"
    assert f"`kaldi-doctor check {shlex.quote(argument)}`" in explain_text(recipe, text).findings[0].hint
    shutil.copytree("data/train", name)
    assert explain_text(recipe, text).findings[0].commands == [["kaldi-doctor", "check", argument]]


@pytest.mark.parametrize("name", ["transcript-empty", "transcript-too-long", "audio-shorter-than-window"])
def test_the_offered_filter_leaves_the_faulty_utterance_out(recipe, name):
    if name == "audio-shorter-than-window":
        write_wav("a-1.wav", 160)
    else:
        words = "" if name == "transcript-empty" else " yes" * 90
        write_tables("data/train", {"text": [f"a-1{words}", *(f"{utt} yes no" for utt in UTTS[1:])]})
    finding = explain_text(recipe, f"# a.sh data/train\n{dict(SAMPLES)[name]}").findings[0]
    assert execute(finding.commands[-1]).returncode == 0
    assert Path("data/train_clean/utt2spk").read_text().split()[::2] == UTTS[1:]


def test_kaldis_script_is_offered_where_the_recipe_has_it(recipe):
    need("wav-to-duration", "sox")
    kaldi_recipe(recipe)
    shell("sed -i '1c a-1 sox a-1.wav -t wav - speed 0.5 |' $data/wav.scp; wav-to-duration scp:$data/wav.scp ark:d")
    command = explain("step.log").findings[0].commands[0]
    assert (command[0], execute(command).returncode) == ("utils/data/get_utt2dur.sh", 0)
    assert Path("data/train/utt2dur").read_text().split()[:2] == ["a-1", "2"]


VALIDATE = "utils/validate_data_dir.sh --no-feats $data"
MFCC = "compute-mfcc-feats scp:$data/wav.scp ark,scp:feats.ark,feats.scp"
CUT = "extract-segments scp:$data/wav.scp $data/segments ark:/dev/null"
CMVN = "compute-cmvn-stats --spk2utt=ark:$data/spk2utt scp:$data/feats.scp ark:/dev/null"
WITH_FEATS = f"{MFCC}; cp feats.scp $data"
SEGMENTS = "for u in a-1 a-2 b-1 b-2; do echo $u $u 0 1; done > $data/segments"
NAN = "compute-mfcc-feats scp:$data/wav.scp ark,t:- | sed -E '2s/[^ ]+/nan/' > f"
TOPOLOGY = (
    "<Topology> <TopologyEntry> <ForPhones> 1 </ForPhones> <State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 "
    "0.5 </State> <State> 1 </State> </TopologyEntry> </Topology>"
)
REPAIRS = [
    ("unsorted", "sed -i '1h;1d;$G' $data/text", VALIDATE),
    ("ids-differ", "sed -i 2d $data/text", VALIDATE),
    ("speaker-tables-differ", "sed -i 's/ a-2//' $data/spk2utt", VALIDATE),
    ("speaker-order", "sed -i 's/ a$/ z/' $data/utt2spk; printf 'b b-1 b-2\\nz a-1 a-2\\n' > $data/spk2utt", VALIDATE),
    ("stale-table", "echo a-1 1 > $data/utt2dur", VALIDATE),
    ("no-final-newline", "truncate -s -1 $data/wav.scp", VALIDATE),
    ("windows-line-endings", "sed -i 's/$/\\r/' $data/text", "utils/validate_text.pl $data/text"),
    ("odd-space", "sed -i 's/$/\u3000no/' $data/text", "utils/validate_text.pl $data/text"),
    ("features-incomplete", f"{WITH_FEATS}; sed -i 2d $data/feats.scp", "utils/validate_data_dir.sh $data"),
    ("not-wav", "sox a-2.wav -t flac a-1.wav", MFCC),
    ("audio-not-pcm", "sox a-2.wav -e float a-1.wav", MFCC),
    ("audio-bit-depth", "sox a-2.wav -b 24 a-1.wav", MFCC),
    ("audio-truncated", "truncate -s 9000 a-1.wav", MFCC),
    ("audio-empty", "sox -n -r 16000 -b 16 a-1.wav trim 0 0", MFCC),
    ("sample-rate", "sox a-2.wav -r 8000 a-1.wav", MFCC),
    ("bad-scp-line", "sed -i '1c a-1' $data/wav.scp", MFCC),
    ("duplicate-id", f"{SEGMENTS}; sed -i 1p $data/wav.scp", CUT),
    ("stereo-segments", f"{SEGMENTS}; sox a-2.wav -c 2 a-1.wav", CUT),
    ("segment-past-end", f"{SEGMENTS}; sed -i '1s/1$/9/' $data/segments", CUT),
    ("segment-too-short", f"{SEGMENTS}; sed -i '1s/1$/0.05/' $data/segments", CUT),
    ("features-missing", f"{WITH_FEATS}; sed -i 1d $data/feats.scp", CMVN),
    ("features-empty", f"sox a-2.wav a-1.wav trim 0 0.01; {WITH_FEATS}", "compute-vad scp:$data/feats.scp ark:vad"),
    ("features-not-finite", f"{NAN}; copy-feats ark:f ark,scp:f.ark,$data/feats.scp; echo '{TOPOLOGY}' > topo",
     "gmm-init-mono --train-feats=scp:$data/feats.scp topo 13 model tree"),
    ("cmvn-missing", f"{WITH_FEATS}; steps/compute_cmvn_stats.sh $data; sed -i 1d $data/cmvn.scp",
     "apply-cmvn --utt2spk=ark:$data/utt2spk scp:$data/cmvn.scp scp:$data/feats.scp ark:/dev/null"),
]  # fmt: skip


@pytest.mark.parametrize(("name", "fault", "step"), REPAIRS, ids=[name for name, _, _ in REPAIRS])
def test_the_offered_repair_makes_the_real_step_succeed(recipe, name, fault, step):
    need("compute-mfcc-feats", "sox")
    if name == "sample-rate" or re.search("utils/|steps/", fault + step):
        kaldi_recipe(recipe)
    shell(fault)
    shell(step)
    finding = explain("step.log").findings[0]
    assert finding.code == f"log-{name}"
    repair = next(command for command in finding.commands if command[1] != "check")
    done = execute(repair)
    assert done.returncode == 0, done.stdout + done.stderr
    assert shell(step, repair[3] if repair[1] == "filter" else "data/train") == 0
    assert codes(explain("step.log")) == []
