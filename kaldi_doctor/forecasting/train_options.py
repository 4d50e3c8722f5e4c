"""The options of a training run, once they have been read from the trainer's command line."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule
from kaldi_doctor.forecasting.stages import EGS_STAGE

if TYPE_CHECKING:
    from kaldi_doctor.forecasting.recipes.recipe import Recipe

MOST_FRAMES_IN_CHUNK = 10_000
MOST_WIDTHS = 16
MOST_KALDI_JOBS = 10_000


@dataclass(frozen=True)
class ChainOptions:
    """The options that decide the counts or can stop a run, with train.py's defaults. None stands for "not given".

    A trainer with further options or other defaults subclasses this in its own file.
    """

    chunk_widths: tuple[int, ...] = (20,)
    minibatch_rule: MinibatchRule = MinibatchRule.parse("128")  # noqa: RUF009 (immutable)
    frames_per_iter: int = 800_000
    num_epochs: float = 10.0
    num_jobs_initial: int = 1
    num_jobs_final: int = 8
    num_jobs_step: int = 1
    srand: int = 0
    subsampling: int = 3
    alignment_subsampling: int = 3
    chunk_left_context: int = 0
    chunk_right_context: int = 0
    chunk_left_context_initial: int = -1
    chunk_right_context_final: int = -1
    final_combination: bool = True
    stage: int = -4
    exit_stage: int | None = None
    egs_stage: int = 0
    first_split_jobs: int = 0
    """--egs.nj, which sets only the split that train.py makes before it calls the egs script."""

    initial_lrate: float = 0.0002
    final_lrate: float = 0.00002
    proportional_shrink: float = 0.0
    dropout_schedule: str = ""
    xent_regularize: float = 0.0
    leaky_hmm: float = 0.00001
    momentum: float = 0.0
    max_param_change: float = 2.0
    backstitch_scale: float = 0.0
    backstitch_interval: int = 1
    shuffle_buffer: int = 5000
    max_models_combine: int = 20
    objective_evaluations: int = 30
    lda_jobs: int = 10
    lda_prune: float = 4.0
    left_tolerance: int = 5
    right_tolerance: int = 5
    cleanup: bool = True
    preserve_interval: int = 100
    email: str = ""
    reporting_interval: float = 0.1
    lm_opts: str = ""
    cmvn_opts: str = ""
    chain_opts: str = ""
    cmd: str = "queue.pl"
    egs_cmd: str = ""
    use_gpu: bool = True

    feat_dir: Path | None = None
    lat_dir: Path | None = None
    tree_dir: Path | None = None
    exp_dir: Path | None = None
    ivector_dir: Path | None = None
    egs_dir: Path | None = None
    input_model: Path | None = None

    egs_opts: tuple[tuple[str, str], ...] = ()
    """The last --egs.opts, as names and values. The fields below hold those that change a count or an estimate."""
    dropped_egs_opts: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    """Those that only an earlier --egs.opts gave, and that the trainer therefore never sees."""
    overlap: int = 0
    num_utts_subset: int | None = None
    num_valid_egs_combine: int = 0
    num_train_egs_combine: int | None = None
    num_egs_diagnostic: int | None = None
    egs_script_jobs: int = 15
    """The --nj inside --egs.opts."""
    compress: bool = True
    constrained: bool = True
    online_cmvn: bool = False

    given: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    """Each of the trainer's own options that was given, with its full name and its value as it was written."""
    misspelt: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    """What is understood here but refused by the script, each with the way to write it."""
    recipe: "Recipe | None" = field(default=None, compare=False)
    """What they were read from, with --recipe."""
    trainer_name: str = "chain"
    kaldi_date: date = date.max
    nj: int | None = None
    """The lattices' job count."""
    per_utt: bool | None = None
    model_left_context: int | None = None
    model_right_context: int | None = None
    ivectors: bool | None = None

    @property
    def makes_egs(self) -> bool:
        return not self.egs_dir and self.stage <= EGS_STAGE

    @property
    def egs_folder(self) -> Path | None:
        return self.egs_dir or (self.exp_dir / "egs" if self.exp_dir else None)

    @property
    def added_to_training(self) -> list[tuple[str, str]]:
        """The options whose values are put on the command line of each training job, with those values."""
        added = [(name, text) for name, text in self.given if name == "trainer.add-option"]
        return [(name, text) for name, text in (*added, ("chain-opts", self.chain_opts)) if text.strip()]

    @property
    def rounded_widths(self) -> tuple[int, ...]:
        """The chunk widths that Kaldi really cuts: it rounds each up to a multiple of the subsampling factor."""
        return tuple(map(self.rounded, self.chunk_widths))

    def rounded(self, frames: int) -> int:
        return -(-frames // self.subsampling) * self.subsampling
