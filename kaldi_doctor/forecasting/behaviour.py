"""What differs between the two trainer scripts, and between Kaldi's versions."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from kaldi_doctor.forecasting.minibatch import MinibatchRule
from kaldi_doctor.forecasting.options import ChainOptions

DIAGNOSTIC_RULE = MinibatchRule.parse("1:64")

_JOBS_FROM_LATTICES = date(2018, 3, 28)
_SHORT_UTTERANCES_HELD_OUT = date(2018, 7, 7)
_GROUPS_HELD_OUT = date(2019, 3, 21)
_GROUPS_SHUFFLED = date(2019, 3, 27)
_LARGER_E2E_SUBSETS = date(2020, 12, 15)
_FIXED_E2E_COMBINE_RULE = date(2021, 3, 12)
_UNSEEDED_SHUFFLES = date(2022, 8, 17)

HoldOutMethod = Literal["long-utterances", "utterances", "groups-in-order", "groups"]


@dataclass(frozen=True)
class Behaviour:
    hold_out: HoldOutMethod
    subset_utts: int
    train_combine_egs: int
    diagnostic_egs: int
    jobs_from_lattices: bool
    jobs: int
    per_utt: bool
    most_open_archives: int
    seeded_shuffles: bool
    combine_rule: MinibatchRule | None
    """None if no combine job runs."""


def behaviour_of(options: ChainOptions) -> Behaviour:
    day, e2e = options.kaldi_date, options.script == "e2e"
    subset_utts, combine_egs, diagnostic_egs = 300, 1000, 400
    combine_rule = options.minibatch_rule if options.final_combination or e2e else None
    if e2e:
        subset_utts = 1400
        combine_egs, diagnostic_egs = (1000, 700) if day >= _LARGER_E2E_SUBSETS else (250, 300)
        combine_rule = DIAGNOSTIC_RULE if day >= _FIXED_E2E_COMBINE_RULE else combine_rule
    from_lattices = not e2e and day >= _JOBS_FROM_LATTICES
    return Behaviour(
        hold_out="utterances" if e2e else _hold_out_method(day),
        subset_utts=options.num_utts_subset or subset_utts,
        train_combine_egs=combine_egs if options.num_train_egs_combine is None else options.num_train_egs_combine,
        diagnostic_egs=diagnostic_egs if options.num_egs_diagnostic is None else options.num_egs_diagnostic,
        jobs_from_lattices=from_lattices,
        jobs=(options.nj or 1) if from_lattices else options.egs_script_jobs,
        per_utt=from_lattices and bool(options.per_utt),
        most_open_archives=496 if e2e else 508,
        seeded_shuffles=day < _UNSEEDED_SHUFFLES,
        combine_rule=combine_rule,
    )


def _hold_out_method(day: date) -> HoldOutMethod:
    if day < _SHORT_UTTERANCES_HELD_OUT:
        return "long-utterances"
    if day < _GROUPS_HELD_OUT:
        return "utterances"
    return "groups-in-order" if day < _GROUPS_SHUFFLED else "groups"
