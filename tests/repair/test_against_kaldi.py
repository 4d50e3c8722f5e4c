"""The stand-in scripts and fix, beside Kaldi's own scripts."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from faults_support import FAULTS, ORDER_FAULTS, broken_directory, contents
from support import kaldi_recipe, need, speaker_tables, write_tables, write_wav

from kaldi_doctor import RepairOptions, fix
from kaldi_doctor.cli.main import cli

SCRIPTS = Path(__file__).parents[2] / "scripts"
SEEDS = range(int(os.environ.get("KALDI_SEEDS", 25)))


def shell(script, recipe):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "LC_ALL": "C"}
    return subprocess.run(
        ["bash", "-ec", script], cwd=recipe, env=environment, capture_output=True, text=True, errors="replace"
    )


def kaldi_accepts(recipe, flags=""):
    return "Successfully" in shell(f"utils/validate_data_dir.sh --non-print --no-feats {flags} data", recipe).stdout


@pytest.mark.parametrize("seed", SEEDS)
def test_validator_and_repair_agree_with_kaldis_validator(seed, tmp_path):
    recipe, no_text = kaldi_recipe(tmp_path), seed % 3 == 0
    faults = broken_directory(recipe / "data", random.Random(seed), FAULTS, most=2)
    flags = ["--non-print", "--no-feats", *["--no-text"] * no_text]
    ours = CliRunner().invoke(cli, ["validate-data-dir", *flags, str(recipe / "data")], catch_exceptions=False)
    assert (ours.exit_code == 0) == kaldi_accepts(recipe, "--no-text" * no_text), (faults, ours.output)
    if fix(recipe / "data", RepairOptions(prefix_speakers=True)).ok:
        assert kaldi_accepts(recipe), faults


@pytest.mark.parametrize("seed", SEEDS)
def test_same_bytes_as_fix_data_dir_where_that_is_right(seed, tmp_path):
    recipe = kaldi_recipe(tmp_path)
    names = ["utt2spk", "spk2utt", "text", "wav.scp", "segments", "feats.scp"]
    faults = broken_directory(recipe / "data", random.Random(seed), ORDER_FAULTS, names=names)
    (recipe / "data/utt2emo").unlink(missing_ok=True)
    shutil.copytree(recipe / "data", recipe / "ours")
    shell("utils/fix_data_dir.sh data", recipe)
    result = fix(recipe / "ours", RepairOptions(max_loss=1))
    assert result.ok, faults
    if kaldi_accepts(recipe):
        assert contents(recipe / "ours") == contents(recipe / "data"), faults


RECIPE = """
utils/validate_data_dir.sh --no-feats --no-text data/a
utils/data/perturb_data_dir_speed_3way.sh data/a data/sp
steps/make_mfcc.sh --nj 2 data/sp exp/log mfcc
steps/compute_cmvn_stats.sh data/sp exp/log mfcc
utils/fix_data_dir.sh data/sp
utils/subset_data_dir.sh --first data/sp 7 data/first
utils/subset_data_dir.sh --last data/sp 9 data/last
utils/combine_data.sh data/both data/first data/last
utils/validate_data_dir.sh data/both
for table in text spk2gender; do
  cp -r data/sp data/cut_$table
  head -n 2 data/sp/$table > data/cut_$table/$table
  utils/data/fix_data_dir.sh data/cut_$table
  utils/data/validate_data_dir.sh data/cut_$table
done
"""


def run_recipe(recipe, segmented, with_drop_ins):
    recipe.mkdir()
    kaldi_recipe(recipe)
    if with_drop_ins:
        utils = (recipe / "utils").resolve()
        (recipe / "utils").unlink()
        shutil.copytree(utils, recipe / "utils", symlinks=True)
        for name in ("fix_data_dir.sh", "validate_data_dir.sh"):
            (recipe / "utils" / name).unlink()
            (recipe / "utils" / name).symlink_to(SCRIPTS / name)
    utts = [f"{speaker}-{number}" for speaker in ("ann", "bob") for number in range(3)]
    recordings = ["ann", "bob"] if segmented else utts
    for place, recording in enumerate(recordings):
        write_wav(recipe / f"{recording}.wav", 50_000 + 321 * place)
    tables = speaker_tables(utts) | {
        "text": [f"{utt} yes no" for utt in utts],
        "wav.scp": [f"{recording} {recording}.wav" for recording in recordings],
        "spk2gender": ["ann f", "bob m"],
    }
    if segmented:
        tables["segments"] = [f"{utt} {utt[:3]} {utt[-1]}.05 {utt[-1]}.93" for utt in utts]
    write_tables(recipe / "data/a", tables)
    write_tables(recipe, {"conf/mfcc.conf": ["--use-energy=false"]})
    done = shell(RECIPE, recipe)
    assert done.returncode == 0, done.stdout + done.stderr
    assert ("to go back: kaldi-doctor undo" in done.stdout) == with_drop_ins
    files = contents(recipe / "data").items()
    return {
        name: content.replace(bytes(recipe), b"")
        for name, (content, _) in files
        if "/log/" not in name and "split" not in name
    }


@pytest.mark.parametrize("segmented", [False, True])
def test_kaldis_scripts_give_the_same_tables_with_the_drop_ins(segmented, tmp_path):
    need("sox", "compute-mfcc-feats")
    assert run_recipe(tmp_path / "ours", segmented, True) == run_recipe(tmp_path / "kaldi", segmented, False)
