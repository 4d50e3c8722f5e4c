"""Edits that users make to a recipe, and the line that each report names."""

import pytest
from recipes_support import FEATURES, RUN_TDNN, SCRIPT, values, write_corpus, write_recipe
from support import codes, run, write_tables

from kaldi_doctor import DoctorError, check, forecast

CONFIG = "conf/mfcc_hires.conf"


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(write_recipe(tmp_path))
    write_corpus(tmp_path / "data/train")
    return tmp_path


def from_recipe(options="", *beside):
    return forecast("data/train", ["--recipe", f"{SCRIPT} {options}", *beside])


def with_line_12(text):
    return RUN_TDNN.replace("\n\nlocal/nnet3", f"\n{text}\nlocal/nnet3")


def gaps(result):
    return [(gap.kind, gap.where) for gap in result.recipe.gaps]


@pytest.mark.parametrize(
    "edit",
    [
        f"echo --frame-shift=20 >>{CONFIG}",
        f"sed -Ei s/30/20/ {CONFIG} cmd.sh",
        f"sed --in-place s/30/20/ {CONFIG}",
        f"perl -pi -e s/30/20/ {CONFIG}",
        f"cp other.conf {CONFIG}",
        "cp other/*.conf conf/",
        "cp -r other/conf .",
        f"ln -sf other.conf {CONFIG}",
    ],
)
def test_a_feature_config_that_the_script_changes_is_unresolved(here, edit):
    write_recipe(here, script=with_line_12(edit))
    result = from_recipe()
    assert (gaps(result), result.exact) == ([("unresolved", f"{SCRIPT}:12")], False)
    assert result.recipe.gaps[0].option == "--feat-config"
    assert run("egs", "data/train", "--recipe", SCRIPT, "--feat-config", CONFIG).stdout.count("recipe-unresolved") == 0


def test_a_later_change_or_one_of_other_files_does_not_count(here):
    write_recipe(here, features=f"cp other/*.conf .; cp a conf/\n{FEATURES}echo --frame-shift=20 >>{CONFIG}\n")
    assert from_recipe().exact


@pytest.mark.parametrize(
    ("final", "other", "line"), [("$nj", "6", 12), ("$nj", "$nj", 37), ("$nj", "$((nj*2))", 37), ("$((nj+1))", "6", 37)]
)
def test_an_edit_changes_only_its_own_option(here, final, other, line):
    script = with_line_12("nj=3").replace("final 2", f"final {final}").replace("$(cat exp/ali/num_jobs)", other)
    write_recipe(here, script=script)
    assert from_recipe().recipe.edits_for(["--trainer.optimization.num-jobs-final", "1"])[0].line == line


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        (" --corpus $corpus", " \\\n# --a b \\\n--corpus $corpus || exit 1", 15),
        (" --corpus $corpus", " --corpus $corpus \\ \n--stage 0", 14),
        ("--dir $net\n", "--dir $net \\\n# --a b \\\n--trainer.num-epochs 2 || exit 1\n", 40),
    ],
)
def test_an_option_that_is_cut_off_from_its_call_stops(here, old, new, line):
    write_recipe(here, script=RUN_TDNN.replace(old, new), features=FEATURES.replace("corpus=", "corpus=train"))
    assert gaps(from_recipe()) == [("stops", f"{SCRIPT}:{line}")]


def test_an_alignment_needs_a_speaker_for_each_job(here):
    write_recipe(here, features=FEATURES.replace("--nj 6", "--nj 72"))
    assert not gaps(from_recipe("", "--lat-nj", "6"))
    write_recipe(here, features=FEATURES.replace("--nj 6", "--nj 73"))
    (gap,) = from_recipe("", "--lat-nj", "6").recipe.gaps
    assert (gap.kind, gap.where) == ("stops", "local/nnet3/features.sh:8")
    assert gap.message.endswith("--nj 72")
    assert not gaps(from_recipe("--stage 5", "--lat-nj", "6"))


def test_check_uses_the_recipes_feature_config(here):
    result = check("data/train", chain=f"--recipe {SCRIPT}")
    assert "framing-assumed" not in codes(result)
    assert values(result.forecast.recipe)["--feat-config"] == CONFIG


@pytest.mark.parametrize("has_features", [False, True])
def test_check_compares_the_rate_of_that_config(here, has_features):
    write_tables(here, {CONFIG: ["--sample-frequency=8000"]})
    if has_features:
        utts = (here / "data/train/utt2spk").read_text().split()[::2]
        write_tables(here / "data/train", {"feats.scp": [f"{utt} feats.ark:1" for utt in utts]})
    done = run("check", "data/train", "--recipe", SCRIPT)
    assert (done.returncode, "config-rate" in done.stdout) == (1, True)


def test_a_config_of_one_line_with_crlf_is_read(here):
    (here / "my.sh").write_bytes(b"widths=120\r\n")
    result = from_recipe("--config my.sh")
    assert (result.chunk_widths, "CRLF" in result.recipe.gaps[0].message) == ((120,), True)


def test_a_sourced_file_that_is_edited_is_not_called_missing(here):
    write_tables(write_recipe(here, script=with_line_12("sed -i s/1/2/ my.sh; . my.sh")), {"my.sh": ["a=1"]})
    assert "edits it with sed" in from_recipe().recipe.gaps[0].message


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (with_line_12("echo hello; [ $stage -gt 0 ] || exit 1"), ":12: the script exits with an error, before"),
        (with_line_12("echo hello; [[ $stage -gt 0 ]] || exit 1"), ":12: the script exits with an error, before"),
        (with_line_12("[ $stage -gt 0 ] || { echo early; exit 1; }"), "after printing 'early'"),
        (RUN_TDNN.replace("$(cat exp/ali/num_jobs)", "$nj"), ":20: the lattices' job count .* is a variable empty"),
    ],
    ids=["test", "brackets", "own-message", "empty-nj"],
)
def test_an_error_names_its_line_and_only_its_own_cause(here, script, problem):
    write_recipe(here, script=script)
    with pytest.raises(DoctorError, match=problem):
        from_recipe()
