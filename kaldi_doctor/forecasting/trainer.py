"""The interface of a trainer: all that sets one family of Kaldi's training scripts apart from the others.

The trainers themselves are in trainers/. The shared code never asks which of them it is working for.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.forecasting.adjustments import Adjustment, against_waste
from kaldi_doctor.forecasting.cost import EgsCost, SupervisionBytes, estimate_cost
from kaldi_doctor.forecasting.inputs import network
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.option_tables import STAND_INS, OptionTable
from kaldi_doctor.forecasting.replay.behaviour import ScriptBehaviour
from kaldi_doctor.forecasting.replay.egs_dir import Egs, Fate, dealt_egs
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.tables.arrays import Ints


class RunContext(NamedTuple):
    """All that is needed to put a finding about a run into words."""

    trainer: "Trainer"
    inputs: RunInputs
    run: ReplayedRun


class FailureReport(NamedTuple):
    reason: str
    """A few words for the verdict."""
    finding: Finding
    keeps_hint: bool = False
    """The finding's hint is a cure of its own, which stays beside the replayed advice."""


class FailureMode(NamedTuple):
    """One way in which a run can die."""

    step: str
    """The step that dies, as `fails_at` gives it: "setup", "get_egs", "train", "combine" or "priors"."""
    rule: Rule
    happens: Callable[[ReplayedRun], bool]
    report: Callable[[RunContext], FailureReport]
    adjustments: Callable[[ReplayedRun], Iterable[Adjustment]] = lambda run: ()
    """The changes of options that may cure it. Each is replayed before it is offered."""


class LogLine(NamedTuple):
    program: str
    message: str
    level: str = "LOG"


class JobLog(NamedTuple):
    name: str
    lines: list[LogLine]
    succeeds: bool


class ShellScript(NamedTuple):
    """A script that the recipe calls itself, and whose options join the trainer's on one command line."""

    path: str
    """As much of its end as sets it apart."""
    options: Collection[str]
    """By their names on the joint command line."""
    operands: tuple[str, ...]
    """The option that each operand stands for, or "" if it stands for none."""
    renamed: Mapping[str, str] = {}
    """Its options that have another name on the joint command line. "" drops one that changes nothing."""

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def own_name(self, option: str) -> str:
        """What the script itself calls an option of the joint command line."""
        return next((name for name, joint in self.renamed.items() if joint == option), option)


class Trainer(ABC):
    name: str
    """The value of --trainer-script."""
    script: str
    """The end of the training script's path. A command line that names this file selects the trainer."""
    shell_scripts: Sequence[ShellScript] = ()
    """In the order in which they run. Naming one of these selects the trainer too."""
    egs_script: str
    egs_program: str
    programs: str = "nnet3-chain"
    """How the names of its programs start, as in nnet3-chain-merge-egs."""

    # Options

    options: OptionTable
    egs_options: OptionTable = MappingProxyType({})
    """Those that may stand inside --egs.opts."""
    stand_ins: Collection[str] = ()
    """Those of `options` that are kaldi-doctor's own."""
    defaults: ChainOptions = ChainOptions()
    never_advised: Collection[str] = ()
    """Fields that the shared adjustments would change, but that are of no use with this trainer."""

    def option_for(self, field: str) -> tuple[str, bool] | None:
        """The option that sets a field of the options, and whether it stands inside --egs.opts."""
        for table in (self.options, self.egs_options, STAND_INS):
            if names := [name for name, entry in table.items() if entry and entry[0] == field]:
                return names[-1], table is self.egs_options
        return None

    def flag(self, field: str) -> str:
        """That option as a message names it."""
        name, in_egs_opts = self.option_for(field) or (field.replace("_", "-"), False)
        return f"--{name} inside --egs.opts" if in_egs_opts else f"--{name}"

    def starts_training(self, path: str) -> bool:
        return f"/{path}".endswith(f"/{self.script}")

    def shell_script_at(self, path: str) -> ShellScript | None:
        return next((script for script in self.shell_scripts if f"/{path}".endswith(f"/{script.path}")), None)

    def shell_script_of(self, option: str) -> ShellScript | None:
        return next((script for script in self.shell_scripts if option in script.options), None)

    def validate(self, options: ChainOptions) -> None:  # noqa: B027 (optional)
        """Raise DoctorError if options that are valid one by one do not go together."""

    def unused_options(self, options: ChainOptions) -> Iterable[str]:
        """A message for each option that is given and that the script ignores."""
        return ()

    def assumed_defaults(self, options: ChainOptions) -> Iterable[str]:
        """A message for each default that is in force, although hardly any recipe keeps it."""
        return ()

    # Inputs

    needs_transcripts: bool = True
    estimates_lda: bool = False
    """Whether it computes the transform that a network's init.config asks for."""
    cuts_subsets: bool = True
    """Whether the egs of the two subsets come from runs of the egs program of their own."""

    def read_lengths(self, inputs: RunInputs, measured: Measurements) -> None:  # noqa: B027 (optional)
        """Put other lengths in `inputs`, if the scripts do not go by those of the features."""

    def read_context(self, inputs: RunInputs) -> None:
        network.read_context(inputs)

    def read_network(self, inputs: RunInputs) -> None:
        network.read_network(inputs, estimates_lda=self.estimates_lda)

    @abstractmethod
    def require_inputs(self, inputs: RunInputs) -> None:
        """Note in `inputs` which of the files that the script needs are absent."""

    @abstractmethod
    def read_supervision(self, inputs: RunInputs, reader: MediaReader | None, *, everything: bool) -> None:
        """Add to `inputs` what the egs are made from besides the features, such as the tree and the lattices."""

    def expected_frames_per_eg(self, options: ChainOptions) -> str | None:
        """What info/frames_per_eg of reused egs has to hold, if the script looks at it."""
        return None

    # Egs, schedule and ways to die

    @abstractmethod
    def behaviour(self, options: ChainOptions) -> ScriptBehaviour:
        """How the scripts hold data out, cut egs and schedule jobs under these options."""

    def make_egs(self, run: ReplayedRun, members: list[Ints]) -> Egs:
        """`members` are the utterances of each job, if the egs script splits the data."""
        return dealt_egs(run.corpus, run.options, run.behaviour, run.held, members)

    fewest_remakes: int = 6
    """The search for advice may replay the egs so often, however large the corpus is."""

    def work(self, egs: Egs) -> int:
        """How long these egs take to replay, in the time that one utterance takes."""
        return int(egs.archives.sum()) // 8

    def cost(self, egs: Egs, options: ChainOptions, feat_dim: int, ivector_dim: int) -> EgsCost:
        return estimate_cost(egs, options, self.supervision_bytes(options), feat_dim, ivector_dim)

    @abstractmethod
    def supervision_bytes(self, options: ChainOptions) -> SupervisionBytes:
        """For the estimates of disk and memory."""

    failure_modes: Sequence[FailureMode]
    """In the order in which the scripts would meet them."""

    def failures(self, run: ReplayedRun) -> list[FailureMode]:
        skipped = "get_egs" if run.corpus.stored_egs else None
        return [mode for mode in self.failure_modes if mode.step != skipped and mode.happens(run)]

    def conditions(self, run: ReplayedRun) -> Iterable[str]:
        """What the replay shows to be still needed, or cannot settle. Advice never adds to these."""
        return ()

    def against_waste(self, run: ReplayedRun) -> Iterable[Adjustment]:
        return against_waste(run)

    # Rules and words

    other_rules: Sequence[Rule] = ()
    """The rules that only this trainer raises, besides those of its failure modes."""
    widths_name: str
    """What the widths of its egs are called, such as "chunk widths"."""
    targets_phrase: str = "the tree has {:,} pdfs"
    """Says where the dimension of the output comes from."""
    subset_logs: tuple[str, str] = ("create_valid_subset.log", "create_train_subset.log")
    skip_warnings: Mapping[Fate, str]
    """What the egs program logs when it skips an utterance. The fields are `utt` and `frames`."""

    def eg_widths(self, run: ReplayedRun) -> tuple[int, ...]:
        """The widths that the egs can have."""
        return run.options.rounded_widths

    def stated_widths(self, run: ReplayedRun) -> tuple[int, ...]:
        """The same before Kaldi rounds them, as the egs script writes them to info/frames_per_eg."""
        return run.options.chunk_widths

    def too_short_for(self, run: ReplayedRun) -> str:
        """Completes "the utterances are too short for"."""
        return f"the narrowest chunk ({run.behaviour.fewest_frames} frames)"

    def hint_for_short_utterances(self, context: RunContext) -> Hint:
        """What to do to the data when much of it is too short."""
        run, directory = context.run, context.inputs.directory
        seconds = f"{(max(run.options.rounded_widths) + 5) * run.corpus.frame_shift:.2f}"
        return Hint(
            "add a narrower chunk width, or join short utterances and then align the result again",
            ["utils/data/combine_short_segments.sh", directory, seconds, Path(f"{directory}_comb")],
        )

    def remarks(self, context: RunContext) -> Iterable[Finding]:
        """What else the user should know of this run."""
        return ()

    def hint_for_discards(self, context: RunContext) -> Hint:
        """What to do when merging discards many egs."""
        return Hint("allow smaller minibatches too, as the advice does, or make larger archives")

    @abstractmethod
    def skip_findings(self) -> Mapping[Fate, Callable[[RunContext, Ints], Finding]]:
        """For each fate that is particular to this trainer, the function that reports the utterances that meet it."""

    @abstractmethod
    def egs_logs(self, context: RunContext, egs: Egs) -> Iterable[JobLog]:
        """The logs of the egs script's jobs, up to the step at which it stops."""

    def egs_info(self, run: ReplayedRun, egs: Egs) -> Mapping[str, object]:
        """What the egs script writes to info/, apart from the number of archives."""
        return {
            "num_frames": run.corpus.num_frames,
            "frames_per_eg": ",".join(map(str, self.stated_widths(run))),
            "left_context": egs.types[0].left_context,
            "right_context": egs.types[0].right_context,
        }
