"""The interface of a trainer: all that sets one family of Kaldi's training scripts apart from the others.

The trainers themselves are in trainers/. No other code asks which of them it is working for.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.forecasting.adjustments import Adjustment
from kaldi_doctor.forecasting.cost import SupervisionBytes
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.option_tables import OptionTable
from kaldi_doctor.forecasting.replay.behaviour import ScriptBehaviour
from kaldi_doctor.forecasting.replay.egs_dir import EgsJob, Fate
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.train_options import ChainOptions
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


class FailureMode(NamedTuple):
    """One way in which a run can die."""

    step: str
    """The step that dies, as `fails_at` gives it: "setup", "get_egs", "train" or "combine"."""
    rule: Rule
    happens: Callable[[ReplayedRun], bool]
    report: Callable[[RunContext], FailureReport]
    adjustments: Callable[[ReplayedRun], Iterable[Adjustment]] = lambda run: ()
    """The changes of options that may cure it. Each is replayed before it is offered."""


class Trainer(ABC):
    name: str
    """The value of --trainer-script."""
    script: str
    """The training script's file name. A command line that names this file selects the trainer."""
    egs_script: str
    egs_program: str

    # Options

    options: OptionTable
    egs_options: OptionTable
    """Those that may stand inside --egs.opts."""
    defaults: ChainOptions = ChainOptions()
    never_advised: Collection[str] = ()
    """Options that the shared adjustments would change, but that are of no use with this trainer."""

    def validate(self, options: ChainOptions) -> None:  # noqa: B027 (optional)
        """Raise DoctorError if options that are valid one by one do not go together."""

    def unused_options(self, options: ChainOptions) -> Iterable[str]:
        """A message for each option that is given and that the script ignores."""
        return ()

    def assumed_defaults(self, options: ChainOptions) -> Iterable[str]:
        """A message for each default that is in force, although hardly any recipe keeps it."""
        return ()

    # Inputs

    estimates_lda: bool = False
    """Whether it computes the transform that a network's init.config asks for."""

    @abstractmethod
    def require_inputs(self, inputs: RunInputs) -> None:
        """Note in `inputs` which of the files that the script needs are absent."""

    @abstractmethod
    def read_supervision(self, inputs: RunInputs, *, everything: bool) -> None:
        """Add to `inputs` what the egs are made from besides the features, such as the tree and the lattices."""

    def expected_frames_per_eg(self, options: ChainOptions) -> str | None:
        """What info/frames_per_eg of reused egs has to hold, if the script looks at it."""
        return None

    # Egs, schedule and ways to die

    @abstractmethod
    def behaviour(self, options: ChainOptions) -> ScriptBehaviour:
        """How the scripts hold data out, cut egs and schedule jobs under these options."""

    @abstractmethod
    def supervision_bytes(self, options: ChainOptions) -> SupervisionBytes:
        """For the estimates of disk and memory."""

    failure_modes: Sequence[FailureMode]
    """In the order in which the scripts would meet them."""

    def failures(self, run: ReplayedRun) -> list[FailureMode]:
        skipped = "get_egs" if run.corpus.stored_egs else None
        return [mode for mode in self.failure_modes if mode.step != skipped and mode.happens(run)]

    # Rules and words

    other_rules: Sequence[Rule] = ()
    """The rules that only this trainer raises, besides those of its failure modes."""
    widths_name: str
    """What the widths of its egs are called, such as "chunk widths"."""
    skip_warnings: Mapping[Fate, str]
    """What the egs program logs when it skips an utterance. The fields are `utt` and `frames`."""

    @abstractmethod
    def eg_widths(self, run: ReplayedRun) -> tuple[int, ...]:
        """The widths that the egs can have."""

    @abstractmethod
    def stated_widths(self, run: ReplayedRun) -> tuple[int, ...]:
        """The same before Kaldi rounds them, as the egs script writes them to info/frames_per_eg."""

    @abstractmethod
    def too_short_for(self, run: ReplayedRun) -> str:
        """Completes "the utterances are too short for"."""

    @abstractmethod
    def hint_for_short_utterances(self, context: RunContext) -> Hint:
        """What to do to the data when much of it is too short."""

    def hint_for_discards(self, context: RunContext) -> Hint:
        """What to do when merging discards many egs."""
        return Hint("allow smaller minibatches too, as the advice does, or make larger archives")

    @abstractmethod
    def skip_findings(self) -> Mapping[Fate, Callable[[RunContext, Ints], Finding]]:
        """For each fate that is particular to this trainer, the function that reports the utterances that meet it."""

    @abstractmethod
    def last_log_lines(self, context: RunContext, job: EgsJob) -> Iterable[tuple[str, str]]:
        """The level and message of each line that the egs program logs after its warnings."""
