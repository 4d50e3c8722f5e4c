"""Which toolkit a directory is taken for."""

from pathlib import Path

import pytest
from cases_support import as_flac, doctor, healthy, tables
from support import run, write_tables

from kaldi_doctor.profiles.toolkits import profile_for

KALDI_RECIPE = {"path.sh": "export KALDI_ROOT=/opt/espnet/tools/kaldi\n", "steps/make_mfcc.sh": ""}


@pytest.mark.parametrize(
    ("files", "toolkit", "kind"),
    [
        ({}, "kaldi", "assumed"),
        ({"data/train/feats_type": "raw\n"}, "espnet", "shown"),
        ({"data/train/data.list": ""}, "wenet", "shown"),
        ({"data/train/raw.list": ""}, "wespeaker", "shown"),
        ({"data/train/audio_datasets.jsonl": ""}, "funasr", "shown"),
        ({"asr.sh": ""}, "espnet", "shown"),
        ({"diar.sh": "steps/diarize.sh\n"}, "kaldi", "assumed"),
        ({"diar.sh": "python -m espnet2.bin.diar_train\n"}, "espnet", "shown"),
        ({"enh.sh": "", "path.sh": "KALDI_ROOT=x\n", "pyscripts/a": ""}, "espnet", "shown"),
        ({"path.sh": "\ufeffexport WENET_DIR=../..\r\n"}, "wenet", "shown"),
        ({"path.sh": "export FUNASR_DIR=$PWD\n"}, "funasr", "shown"),
        ({"path.sh": "export PYTHONPATH=~/icefall\n"}, "lhotse", "shown"),
        ({"path.sh": "", "wespeaker/bin/train.py": ""}, "wespeaker", "shown"),
        ({"path.sh": "# once a WeNet recipe\n"}, "kaldi", "assumed"),
        (KALDI_RECIPE, "kaldi", "shown"),
        (KALDI_RECIPE | {"asr.sh": ""}, "kaldi", "shown"),
        (KALDI_RECIPE | {"path.sh": "KALDI_ROOT=k\nPATH=$MAIN_ROOT/espnet/bin:$PATH\n"}, "kaldi", "shown"),
    ],
)
@pytest.mark.parametrize("from_recipe", [True, False])
def test_evidence(files, toolkit, kind, from_recipe, monkeypatch):
    recipe = write_tables(Path("recipe").absolute(), {"data/train/text": "", **files})
    if from_recipe:
        monkeypatch.chdir(recipe)
    profile = profile_for(recipe / "data/train")
    assert (profile.name, profile.basis.kind) == (toolkit, kind)


def test_the_option_wins_and_reaches_the_offered_commands():
    write_tables(healthy(), {"feats_type": "raw\n"})
    as_flac()
    assert doctor("check", "data")[0] == 0
    status, report = doctor("check", "data", "--toolkit", "kaldi")
    assert (status, report["toolkit"], report["toolkit_reason"]) == (1, "kaldi", "it was named")
    assert report["findings"][0]["commands"][0][4:6] == ["--toolkit", "kaldi"]
    assert "--toolkit if" not in report["findings"][0]["hint"]


@pytest.mark.parametrize("command", ["check data", "fix data", "filter data copy", "frames data"])
def test_the_output_says_which_toolkit_and_why(command):
    write_tables(healthy().parent, {"path.sh": "export WENET_DIR=.\n"})
    done = run(*command.split())
    assert "judged for WeNet, since path.sh names wenet" in done.stdout + done.stderr


def test_a_chain_run_is_kaldis_whatever_lies_around():
    write_tables(healthy().parent, {"asr.sh": ""})
    assert doctor("check", "data", "--egs.chunk-width", "50")[1]["toolkit"] == "kaldi"


@pytest.mark.parametrize(
    "fault", [as_flac, tables(utt2spk=None, spk2utt=None), tables(spk2utt=None), tables(text=None)]
)
def test_a_fault_for_kaldi_alone_names_the_toolkits_that_do_not_mind(fault):
    healthy()
    fault()
    hint = doctor("check", "data")[1]["findings"][0]["hint"]
    named = hint.partition("--toolkit if the directory is for ")[2].partition(", where")[0]
    for title in named.replace(" or ", ", ").split(", "):
        assert doctor("check", "data", "--toolkit", title)[0] == 0
