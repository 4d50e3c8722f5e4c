"""All that the replay knows of the data: arrays with one value for each utterance, in table order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kaldi_doctor.forecasting.replay.eg_types import StoredEgs
from kaldi_doctor.forecasting.replay.network import Network
from kaldi_doctor.tables.arrays import Floats, Ints
from kaldi_doctor.tables.column import Column


@dataclass(frozen=True, eq=False)
class Corpus:
    frames: Ints
    """Negative where there are no features."""
    durations: Floats
    """As in utt2dur, from which Kaldi works out the number of archives."""
    frame_shift: float
    speaker_of: Ints
    seconds: Floats
    """The true durations, in which amounts of speech are reported; 0 where unknown."""
    seconds_left_out: float = 0.0
    """The speech of the directory's other utterances, from which no features can be made."""
    ids: Column | None = None
    """Only for a script whose counts depend on their spelling."""
    group_of: Ints | None = None
    """The utt2uniq group, if there is such a table."""
    lattice_job: Ints | None = None
    """The job that holds the lattice or other supervision, counted from 1; 0 if none does. None if not known."""
    lattice_frames: Ints | None = None
    """None if the lattices are taken to fit the features."""
    lattice_jobs: tuple[int, bool] | None = None
    """The job count of the lattices that were read, and whether they are split by utterance."""
    tree_jobs: int | None = None
    ivector_misfit: Floats | None = None
    """By how many frames the ivectors differ from the features; infinite without ivectors."""
    allowed_lengths: tuple[int, ...] | None = None
    fewest_outputs: Ints | None = None
    """In flat-start training, the subsampled frames that the utterance's phones need."""
    supervision_order: Ints | None = None
    """The utterances in the order of their lattices or graphs, if that is not the sorted one."""
    network: Network | None = None
    feat_dim: int | None = None
    ivector_dim: int | None = None
    pdfs: int | None = None
    """The dimension of the targets: the tree's pdfs, or the speakers of x-vector training."""
    estimates_lda: bool = False
    """Whether the trainer feeds egs to the network before training, to estimate an LDA-like transform."""
    stored_egs: StoredEgs | None = None
    """The egs that the run reuses, in place of making its own."""
    models: frozenset[int] | None = None
    """If a run is resumed, the iterations whose models are in --dir."""

    def __len__(self) -> int:
        return len(self.frames)

    @cached_property
    def num_frames(self) -> int:
        """What get_num_frames.sh prints. The durations are added one by one, so that the sum rounds as in awk."""
        return round(float(np.cumsum(self.durations)[-1]) / self.frame_shift)

    @cached_property
    def speakers_in_order(self) -> Ints:
        return by_first_appearance(self.speaker_of)

    @cached_property
    def num_speakers(self) -> int:
        return int(self.speakers_in_order.max()) + 1

    @cached_property
    def lattice_subsampling(self) -> int:
        """How many feature frames make one frame of the lattices."""
        return 1 if self.lattice_frames is None else usual_ratio(self.frames, self.lattice_frames)

    @cached_property
    def groups_in_order(self) -> Ints | None:
        return None if self.group_of is None else by_first_appearance(self.group_of)


def usual_ratio(frames: Ints, lattice_frames: Ints) -> int:
    return max(round(float(np.median(frames / np.maximum(lattice_frames, 1)))), 1)


def by_first_appearance(labels: Ints) -> Ints:
    """The same grouping, numbered from 0 in the order in which Kaldi's scripts meet the groups."""
    rows = np.arange(len(labels))
    first = np.empty(int(labels.max()) + 1, rows.dtype)
    first[labels[::-1]] = rows[::-1]
    first = first[labels]
    return (np.cumsum(first == rows) - 1)[first]
