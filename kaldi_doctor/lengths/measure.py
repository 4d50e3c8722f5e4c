"""Everything measured about one directory, each part on first use and only once."""

from functools import cached_property

from kaldi_doctor.lengths.counts import Counts, count_frames
from kaldi_doctor.lengths.directory_media import DirectoryMedia
from kaldi_doctor.lengths.durations import Durations
from kaldi_doctor.lengths.feature_fit import Fit, Timing, fit_of, timing_of
from kaldi_doctor.lengths.utterances import Lengths, lengths_of


class Measurements(DirectoryMedia):
    """`counts` and `durations` are of the directory's own utterances. `lengths` follows the speed perturbation."""

    @cached_property
    def counts(self) -> Counts:
        return count_frames(self)

    @cached_property
    def durations(self) -> Durations:
        return Durations(self, lambda: self.counts)

    @cached_property
    def timing(self) -> Timing:
        return timing_of(self, self.durations.measured)

    @cached_property
    def fit(self) -> Fit | None:
        """None unless the features were read."""
        return fit_of(self, self.timing)

    @cached_property
    def lengths(self) -> Lengths:
        """With the true durations."""
        if self.settings.speed_perturb:
            return self.lengths_for_kaldi
        return lengths_of(self, self.counts, self.durations.seconds, self.durations.frame_shift)

    @cached_property
    def lengths_for_kaldi(self) -> Lengths:
        """With the durations and the frame shift that Kaldi's scripts will believe, which a forecast has to follow."""
        if self.settings.speed_perturb:
            from kaldi_doctor.lengths.perturbation import perturbed_lengths

            return perturbed_lengths(self, self.counts, self.durations)
        return lengths_of(self, self.counts, self.durations.seconds_for_kaldi, self.durations.frame_shift_for_kaldi)
