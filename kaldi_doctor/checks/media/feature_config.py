"""The feature config against Kaldi's programs, the audio's rate and the features that exist."""

import os
from collections.abc import Iterator
from dataclasses import replace

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.media.matrices import AGAIN
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.lengths.config_findings import CONFIG_REFUSED, refused
from kaldi_doctor.lengths.feature_config import FeatureConfig, read_config, readings_of
from kaldi_doctor.lengths.framing import obstacle_to_counting
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.tables.arrays import commonest

CONFIG_DIMENSION = Rule(
    "config-dimension",
    "warning",
    "The features have another dimension than --feat-config gives, with or without pitch.",
    effect="a model trained on these stops on features made with that config, as in online decoding",
    advice=f"give the config that made them, or {AGAIN}",
)

_PITCH_COLUMNS = 3
_MOST_PITCH_COLUMNS = 4


def without_unusable_config(settings: ReadSettings) -> tuple[ReadSettings, list[Finding]]:
    """Other commands stop at a config whose frames cannot be told. `check` reports it, and goes on without it."""
    path = settings.feat_config  # a FIFO can be read only once, so it is left to the measurements
    if path is None or not os.path.isfile(path) or not obstacle_to_counting(config := read_config(path)):
        return settings, []
    findings = refused(config, config.refusals, unchecked="the audio and features against the feature config")
    return replace(settings, feat_config=None), list(findings)


def check_config(subject: Subject) -> Iterator[Finding]:
    measured = subject.measured
    if not (config := measured.framing.config) or measured.settings.feat_config is None:
        return
    if refusals := config.refusals:
        yield from refused(config, refusals)
    else:
        yield from _at_the_real_rate(measured, config)
        yield from _dimension(measured, config)


def _at_the_real_rate(measured: Measurements, config: FeatureConfig) -> Iterator[Finding]:
    """A config for another rate needs more than a new --sample-frequency, if its frequencies do not fit either."""
    if not measured.audio or not len(rates := measured.audio.rate[measured.audio.rate > 0]):
        return
    if not measured.framing.accepts(rates).any() and (rate := commonest(rates)):
        for finding in refused(config, config.refusals_at(rate)):
            yield replace(finding, message=f"with --sample-frequency={rate}, the audio's rate, {finding.message}")


def _dimension(measured: Measurements, config: FeatureConfig) -> Iterator[Finding]:
    """With speed perturbation, the config is that of features that are still to be made."""
    if not config.dimension or measured.settings.speed_perturb or not (real := measured.feature_dimension):
        return
    readings = readings_of(config.path) if config.path.is_file() else [config]
    is_online = (measured.data.home / "conf/online_pitch.conf").exists()
    pitch = range(_MOST_PITCH_COLUMNS + 1) if is_online else (0, _PITCH_COLUMNS)
    if not any(not each.refusals and real - (each.dimension or 0) in pitch for each in readings):
        message = f"the features have {real} columns, but {config.program} makes {config.dimension} with {config.path}"
        yield CONFIG_DIMENSION.finding(message, file=measured.data.path / "feats.scp", table="feats.scp")


DETECTOR = DirectoryDetector((CONFIG_REFUSED, CONFIG_DIMENSION), "tables", check_config)
