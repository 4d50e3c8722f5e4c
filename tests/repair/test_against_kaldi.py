"""The stand-in scripts and fix, beside Kaldi's own scripts or the recording of their results."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from faults_support import contents
from recorded_support import (
    ACCEPTS,
    LIVE,
    REPAIRS,
    REPAIRS_OF_ANY_TABLE,
    SPEAKERS_OUT_OF_ORDER,
    VALIDATIONS,
    flags_for,
    repaired,
    shell,
    validator_says,
)
from support import kaldi_recipe, need, speaker_tables, write_tables, write_wav

from kaldi_doctor import RepairOptions, fix
from kaldi_doctor.cli.group import cli

SCRIPTS = Path(__file__).parents[2] / "scripts"


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def drop_in(command, flags, data):
    return CliRunner().invoke(cli, [command, *flags.split(), str(data)], catch_exceptions=False)


def assert_valid(recipe, entry):
    """What we write is not in the recording, so without a checkout the stand-in alone judges it."""
    flags = flags_for(recipe / "data")
    ours = drop_in("validate-data-dir", flags, recipe / "data")
    assert ours.exit_code == 0, (entry, ours.output)
    if LIVE:
        assert validator_says(kaldi_recipe(recipe), flags) == ACCEPTS, entry


@each(VALIDATIONS)
def test_the_validator_passes_what_kaldis_passes(case, tmp_path):
    entry = case.recorded(tmp_path)
    # Kaldi's fails these in spite of the flag, which docs/recipes.md lists as a difference.
    excused = entry["faults"] == [SPEAKERS_OUT_OF_ORDER] and "--no-spk-sort" in entry["flags"]
    ours = drop_in("validate-data-dir", entry["flags"], tmp_path / "data")
    assert ours.exit_code == (0 if entry["kaldi"] == ACCEPTS or excused else 1), (entry, ours.output)


@each(VALIDATIONS[:100])
def test_fix_gives_a_valid_directory_or_reports_an_error(case, tmp_path):
    entry = case.write(tmp_path)
    result = fix(tmp_path / "data", RepairOptions(prefix_speakers=True, max_loss=1))
    if result.ok:
        assert_valid(tmp_path, entry)
    else:
        assert result.having("error"), entry


def assert_same_as_kaldi(recipe, entry):
    """Some directories are still invalid after Kaldi's script. Ours have to be valid."""
    assert_valid(recipe, entry)
    if entry["kaldi"]["valid"]:
        assert repaired(recipe / "data") | {"valid": True} == entry["kaldi"], entry


@each(REPAIRS)
def test_fix_writes_the_same_bytes_as_kaldis_script(case, tmp_path):
    entry = case.recorded(tmp_path)
    assert fix(tmp_path / "data", RepairOptions(max_loss=1)).ok, entry
    assert_same_as_kaldi(tmp_path, entry)


@each(REPAIRS + REPAIRS_OF_ANY_TABLE)
def test_the_stand_in_writes_the_same_bytes_as_kaldis_script(case, tmp_path):
    entry = case.recorded(tmp_path)
    ours = drop_in("fix-data-dir", entry["flags"], tmp_path / "data")
    assert ours.exit_code == 0, (entry, ours.output)
    faults = set(entry["faults"])
    # As docs/recipes.md says, we keep an utterance that a cache lacks, and leave no unused recording in any table.
    if faults & {"utt2dur: lost", "utt2num_frames: lost"} or faults >= {
        "wav.scp: absent",
        "reco2file_and_channel: stranger",
    }:
        assert_valid(tmp_path, entry)
        assert repaired(tmp_path / "data")["utterances"] >= entry["kaldi"]["utterances"], entry
    else:
        assert_same_as_kaldi(tmp_path, entry)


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
    assert ("kaldi-doctor undo" in done.stdout) == with_drop_ins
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
