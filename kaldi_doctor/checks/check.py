"""The `check` command: every fault of data directories, dictionaries and lang directories, and the forecast."""

import copy
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from kaldi_doctor.checks.lang.kinds import ONLY_KALDI, LangSummary, kinds_of
from kaldi_doctor.checks.media import audio, feature_config
from kaldi_doctor.checks.subject import Subject, subject_of
from kaldi_doctor.checks.summary import Summary, summarise
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding, ranked
from kaldi_doctor.core.results import Result
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.lengths.config_findings import CONFIG_REFUSED
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.settings import Level, ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.judged import Judged
from kaldi_doctor.profiles.kaldi import KALDI
from kaldi_doctor.profiles.profile import Basis, Profile
from kaldi_doctor.profiles.toolkits import profile_for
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
class Check(Judged):
    level: Level
    summary: Summary
    """Of the first data directory. Without one, its counts are 0."""
    summaries: list[Summary]
    """Of the data directories."""
    forecast: "Forecast | None"
    """For the first directory, if chain options were given. Its findings are among `findings` too."""
    all_measured: list[Measurements] = field(repr=False)
    remembered: int = field(default=0, kw_only=True)
    """The entries that level full did not have to read again."""
    langs: list[LangSummary] = field(default_factory=list, kw_only=True)
    """Of the dictionaries and lang directories."""

    @property
    def measured(self) -> Measurements:
        return self.all_measured[0]

    @property
    def failed(self) -> bool:
        return bool(self.forecast and self.forecast.failed)

    def ignoring(self: "C", *codes: str) -> "C":
        result = copy.copy(super().ignoring(*codes))
        result.forecast = self.forecast and self.forecast.ignoring(*codes)
        return result


C = TypeVar("C", bound=Check)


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
    options, settings = options or CheckOptions(), settings or ReadSettings()
    data_paths, findings, langs = [], [], []
    for path in paths:
        if kinds := kinds_of(path):
            from kaldi_doctor.checks.lang.inspection import inspect_saved

            found, summaries = inspect_saved(path, kinds, settings.level)
            findings += found
            langs += summaries
        else:
            data_paths.append(path)
    if data_paths:
        result = _check_data(data_paths, options, settings, chain)
        if options.lang and all(os.path.realpath(each.directory) != os.path.realpath(options.lang) for each in langs):
            from kaldi_doctor.checks.lang.inspection import faults_beside_vocabulary

            findings += faults_beside_vocabulary(options.lang)
    elif chain is not None:
        raise DoctorError(f"{paths[0]}: is no data directory, so there is no run to forecast")
    else:
        nothing = Measurements(DataDir(paths[0]), settings)
        result = Check([], settings.level, summarise(nothing), [], None, [nothing], toolkit_reason=ONLY_KALDI)
    return replace(result, findings=ranked(findings + result.findings), langs=langs)


def _check_data(
    paths: Sequence[Directory],
    options: CheckOptions,
    settings: ReadSettings,
    chain: "ChainOptions | Sequence[str] | str | None",
) -> Check:
    from kaldi_doctor.checks.content import short_utterances
    from kaldi_doctor.checks.detectors import DETECTORS
    from kaldi_doctor.checks.runner import all_but, diagnose

    everything = []
    settings, findings = feature_config.without_unusable_config(settings)
    run, config = _run_and_config(chain, paths[0], settings)
    if run and not _needs_transcripts(run):
        options = replace(options, no_text=True)
    for number, path in enumerate(paths):
        profile = _profile_of(path, options, run)
        data = profile.open(path)
        # Features that exist were made with another config than the one that the recipe is going to use.
        takes_config = number == 0 and config and "feats.scp" not in data.names
        subject = subject_of(
            data, options, replace(settings, feat_config=config) if takes_config else settings, profile
        )
        # Only the first directory is trained on, and a forecast tells more than the usual chunk widths do.
        findings += diagnose(
            subject, DETECTORS if number == 0 and chain is None else all_but(short_utterances.DETECTOR)
        )
        if number == 0 and config and not takes_config:
            findings += _config_rate(subject, config)
        everything.append(subject.measured)
        if number == 0:
            is_first_sound = Result(findings).ok
    first = everything[0]
    if len(everything) > 1:
        from kaldi_doctor.checks.comparison import compare_all

        for other, found in zip(everything, compare_all(everything)):
            findings += other.profile.judge(found, other.data, options)
    forecast = None
    if run is not None:
        forecast, foreseen = _forecast(first, run, findings)
        findings += foreseen
        if forecast and not is_first_sound:
            forecast.conditions.insert(0, f"the errors of {first.data.path} are mended")
    summaries = list(map(summarise, everything))
    result = Check(ranked(findings), first.settings.level, summaries[0], summaries, forecast, everything)
    result.remembered = sum(each.reader.remembered for each in everything)
    return result.judged_for(first.profile)


def _profile_of(directory: Directory, options: CheckOptions, run: "ChainOptions | None") -> Profile:
    if run is not None and not options.toolkit:
        return KALDI.for_directory(Path(directory), Basis("shown", "the run is Kaldi's"))
    return profile_for(directory, options.toolkit)


def _needs_transcripts(run: "ChainOptions") -> bool:
    from kaldi_doctor.forecasting.trainers import TRAINERS

    return TRAINERS[run.trainer_name].needs_transcripts


def _run_and_config(
    chain: "ChainOptions | Sequence[str] | str | None", directory: Directory, settings: ReadSettings
) -> "tuple[ChainOptions | None, str | None]":
    """The chain options, and the feature config of their recipe unless the user has given one."""
    if chain is None:
        return None, None
    from kaldi_doctor.forecasting.command_line import chain_options

    run = chain_options(chain)
    if not run.recipe or settings.feat_config:
        return run, None
    from kaldi_doctor.forecasting.recipes.training_data import config_for_audio

    return run, config_for_audio(run.recipe, directory)


def _config_rate(subject: Subject, config: str) -> list[Finding]:
    from kaldi_doctor.checks.runner import diagnose

    old = subject.measured
    measured = Measurements(old.data, replace(old.settings, feat_config=config), old.profile, old.reader)
    findings = diagnose(Subject(measured, subject.options), [audio.DETECTOR, feature_config.DETECTOR])
    return [finding for finding in findings if finding.code in (audio.CONFIG_RATE.code, CONFIG_REFUSED.code)]


def _forecast(
    measured: Measurements, options: "ChainOptions", found: list[Finding]
) -> "tuple[Forecast | None, list[Finding]]":
    from kaldi_doctor.forecasting.forecast import forecast_measured

    has_errors = not Result(found).ok
    try:
        forecast = forecast_measured(measured, options)
    except DoctorError:
        has_wrong_rate = any(finding.code == audio.CONFIG_RATE.code for finding in found)
        if not has_errors or ((measured.lengths.frames >= 0).any() and not has_wrong_rate):
            raise
        return None, [NO_FORECAST.finding("the run cannot be forecast from this directory")]
    # In a faulty directory, the cause of an unknown or second-hand length is among the other findings.
    return forecast, [*forecast.findings, *(() if has_errors else measured.lengths.findings)]
