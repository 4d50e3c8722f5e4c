"""The options of a training run, once they have been read from the trainer's command line."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from kaldi_doctor.forecasting.minibatch_rule import MinibatchRule
from kaldi_doctor.forecasting.stages import RunLayout

if TYPE_CHECKING:
    from kaldi_doctor.forecasting.recipes.recipe import Recipe

MOST_FRAMES_IN_CHUNK = 10_000
MOST_WIDTHS = 16
MOST_KALDI_JOBS = 10_000

_UNSEEDED_SHUFFLES = date(2022, 8, 17)


@dataclass(frozen=True)
class ChainOptions:
    """The options that decide the counts or can stop a run, with train.py's defaults. None stands for "not given".

    A trainer with further options or other defaults subclasses this in its own file.
    """

    no_effect_on_egs: ClassVar[str] = """
        minibatch_rule num_epochs num_jobs_initial num_jobs_final first_split_jobs stage proportional_shrink
        xent_regularize momentum max_models_combine
    """
    """Of the fields that advice may change, those that leave the egs as they are."""

    layout: RunLayout = RunLayout()  # noqa: RUF009 (immutable)
    several_widths: bool = True
    """Whether the script takes a list of widths."""
    chunk_widths: tuple[int, ...] = (20,)
    minibatch_rule: MinibatchRule = MinibatchRule.parse("128")  # noqa: RUF009 (immutable)
    frames_per_iter: int = 800_000
    samples_per_iter: int | None = None
    """The egs in an archive, for the scripts that go by this instead of frames."""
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
    ivector_tolerance: int = 100
    """The most frames by which an utterance's ivectors may differ from its features."""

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
        return self.layout.egs_stage is None or (not self.egs_dir and self.stage <= self.layout.egs_stage)

    @property
    def archive_frames(self) -> int:
        """The frames that an archive is meant to hold."""
        return self.samples_per_iter * self.chunk_widths[0] if self.samples_per_iter else self.frames_per_iter

    @property
    def passes(self) -> int:
        """How often one epoch reads each archive."""
        return self.subsampling

    @property
    def jobs_per_archive(self) -> int:
        """How many of the final jobs one archive may feed."""
        return self.subsampling

    @property
    def shift_context(self) -> int:
        """The context that is added to each side of an eg, so that training can shift its frames."""
        return self.subsampling // 2

    @property
    def has_seeded_shuffles(self) -> bool:
        """Whether this Kaldi's programs place gaps and shuffle archives with the C library's seeded generator."""
        return self.kaldi_date < _UNSEEDED_SHUFFLES

    @property
    def applies_cmvn(self) -> bool:
        return True

    def eg_contexts(self) -> tuple[list[int], list[int]]:
        """An eg's left and right contexts, followed by those at an utterance's edge where they differ."""
        left, right = (
            (model or 0) + self.shift_context for model in (self.model_left_context, self.model_right_context)
        )
        return (
            contexts_on_side(left, self.chunk_left_context, self.chunk_left_context_initial),
            contexts_on_side(right, self.chunk_right_context, self.chunk_right_context_final),
        )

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


def contexts_on_side(base: int, inner: int, edge: int) -> list[int]:
    return [base + inner] if edge == inner or edge < 0 else [base + inner, base + edge]
