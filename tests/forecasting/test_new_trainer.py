"""Adding a trainer takes one new file and one line in a list."""

import shutil
from pathlib import Path

import pytest
from chain_support import SMALL_RUN, lengths, write_data
from support import ask, run, write_tables

import kaldi_doctor

TOY = """
from dataclasses import dataclass

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.forecasting.adjustments import OptionChange
from kaldi_doctor.forecasting.option_tables import whole_between
from kaldi_doctor.forecasting.replay.schedule import Schedule
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.forecasting.trainer import FailureMode, FailureReport
from kaldi_doctor.forecasting.trainers.chain import ChainTrainer

NO_PRIORS = Rule("toy-no-priors", "error", "The priors lack egs", effect="the toy dies", advice="ask for fewer")


@dataclass(frozen=True)
class ToyOptions(ChainOptions):
    prior_egs: int = 100_000


class NeverHalved(Schedule):
    def __init__(self, options, archives):
        super().__init__(options, archives)
        self.first_iteration_rule = options.minibatch_rule


PRIORS = FailureMode(
    "priors",
    NO_PRIORS,
    lambda run: bool(run.training and run.training.egs.archives.sum() < run.options.prior_egs),
    lambda context: FailureReport("too few egs", NO_PRIORS.finding("too few egs")),
    lambda run: [(OptionChange("prior_egs", "10", "use 10 egs for the priors", 1),)],
)


class ToyTrainer(ChainTrainer):
    name = "toy"
    script = "train_toy.py"
    options = {**ChainTrainer.options, "prior-egs": ("prior_egs", whole_between(1))}
    defaults = ToyOptions()
    failure_modes = (*ChainTrainer.failure_modes, PRIORS)
    widths_name = "toy widths"

    def behaviour(self, options):
        return super().behaviour(options)._replace(subset_utts=7, schedule=NeverHalved)


TRAINERS = [ToyTrainer()]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a copy of the package with the toy added. `python -m` prefers it to the installed one."""
    folder = tmp_path_factory.mktemp("toy")
    package = shutil.copytree(Path(kaldi_doctor.__file__).parent, folder / "kaldi_doctor")
    trainers = package / "forecasting/trainers"
    listed = (trainers / "__init__.py").read_text().replace("_FILES = [\n", '_FILES = [\n    "toy",\n')
    write_tables(trainers, {"toy.py": TOY, "__init__.py": listed})
    write_data(folder / "data", lengths(1500))
    return folder


def test_help_and_rules_follow_from_the_list(folder):
    shown = run("egs", "--help", cwd=folder).stdout
    assert "[toy|chain|e2e|" in shown and "train_toy.py" in shown
    assert "The priors lack egs" in run("rules", "toy-no-priors", cwd=folder).stdout


@pytest.mark.parametrize("choice", ["--trainer-script=toy", "steps/train_toy.py"])
def test_it_fails_in_its_own_way_and_is_cured_by_its_own_option(folder, choice):
    status, result = ask("egs", "data", *SMALL_RUN, choice, cwd=folder)
    assert (status, result["fails_at"], result["findings"][0]["code"]) == (1, "priors", "toy-no-priors")
    assert len(result["valid_utts"]) == 7
    cured = run("egs", "data", *result["advice"][0]["args"], *SMALL_RUN, choice, "--out-dir=out", cwd=folder)
    assert cured.returncode == 0 and "toy widths 141" in cured.stdout


def test_it_has_its_own_schedule(folder):
    args = ["egs", "data", *SMALL_RUN, "--trainer.num-chunk-per-minibatch=512"]
    assert "iteration 0" in ask(*args, "--trainer-script=toy", cwd=folder)[1]["reason"]
    assert "iteration 1" in ask(*args, cwd=folder)[1]["reason"]


def test_its_options_are_unknown_to_other_trainers(folder):
    done = run("egs", "data", "--prior-egs=10", cwd=folder)
    assert done.returncode == 2 and "no such option" in done.stderr
