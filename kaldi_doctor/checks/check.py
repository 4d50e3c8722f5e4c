"""The `check` command: every fault of one or more data directories, and with chain options the forecast."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import TYPE_CHECKING

from kaldi_doctor.checks.runner import check_directory
from kaldi_doctor.checks.summary import Summary, check_usual_widths, summarise
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.settings import Level, ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.tables.datadir import DataDir

if TYPE_CHECKING:
    from kaldi_doctor.forecasting.result import Forecast
    from kaldi_doctor.forecasting.train_options import ChainOptions

NO_FORECAST = Rule(
    "no-forecast",
    "note",
    "check was given chain options, but the directory's errors leave nothing to forecast from.",
    effect="the run may fail for further reasons",
    advice="mend the errors and check again",
)

Directory = str | os.PathLike[str]


@dataclass
class Check(Result):
    level: Level
    summary: Summary
    """Of the first directory."""
    summaries: list[Summary]
    forecast: "Forecast | None"
    """For the first directory, if chain options were given. Its findings are among `findings` too."""
    measured: Measurements = field(repr=False)


def check(
    directories: Directory | Sequence[Directory],
    options: CheckOptions | None = None,
    settings: ReadSettings | None = None,
    *,
    chain: "ChainOptions | Sequence[str] | str | None" = None,
) -> Check:
    """`chain` holds train.py's options, as a list or as one string."""
    paths = [directories] if isinstance(directories, str | os.PathLike) else directories
    if not paths:
        raise DoctorError("give a data directory, such as data/train")
    everything = [Measurements(DataDir(path), settings) for path in paths]
    first = everything[0]
    findings = [found for measured in everything for found in check_directory(measured, options or CheckOptions())]
    if len(everything) > 1:
        from kaldi_doctor.checks.comparison import compare

        findings += [found for pair in combinations(everything, 2) for found in compare(*pair)]
    forecast = None
    if chain is None:
        findings += check_usual_widths(first)
    else:
        forecast, foreseen = _forecast(first, chain, has_errors=not Result(findings).ok)
        findings += foreseen
    summaries = list(map(summarise, everything))
    return Check(ranked(findings), first.settings.level, summaries[0], summaries, forecast, first)


def _forecast(
    measured: Measurements, chain: "ChainOptions | Sequence[str] | str", has_errors: bool
) -> "tuple[Forecast | None, list[Finding]]":
    from kaldi_doctor.forecasting.command_line import chain_options
    from kaldi_doctor.forecasting.forecast import forecast_measured

    options = chain_options(chain)
    try:
        forecast = forecast_measured(measured, options)
    except DoctorError:
        if not has_errors or (measured.lengths.frames >= 0).any():
            raise
        return None, [NO_FORECAST.finding("the run cannot be forecast from this directory")]
    # In a faulty directory, the cause of an unknown or second-hand length is among the other findings.
    return forecast, [*forecast.findings, *(() if has_errors else measured.lengths.findings)]
