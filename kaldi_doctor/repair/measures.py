"""utt2num_samples and feats_shape: measured again where a line is wrong or missing."""

from kaldi_doctor.checks.media.measures import MEASURES, faulty_utterances, true_values
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.repair.remeasure import write_values
from kaldi_doctor.tables.arrays import Flags


def follow_measures(draft: Draft, kept: Flags) -> None:
    """A line that cannot be measured here stays as it is."""
    data = draft.data
    for name in MEASURES:
        if (table := data.get(name)) and (spec := data.spec(name)) and data.ids(spec.space) is data.utterances:
            wrong = kept & (faulty_utterances(draft.measure(), table) | (data.rows(name) < 0))
            if wrong.any():
                values, is_known = true_values(draft.measure(with_media=True), name)
                write_values(draft, name, data.utterances, values, wrong & is_known)
        elif name in draft.profile.required_measures and name not in data.files:
            values, is_known = true_values(draft.measure(with_media=True), name)
            if (new := kept & is_known).any():
                draft.append(name, data.utterances.take(new), values.take(new), "ESPnet needs it")
