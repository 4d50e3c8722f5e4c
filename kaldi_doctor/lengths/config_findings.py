"""What Kaldi refuses in a feature config."""

from collections.abc import Iterable, Iterator

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.lengths.feature_config import ConfigFault, FeatureConfig

CONFIG_REFUSED = Rule(
    "config-refused",
    "error",
    "The feature config has a line, an option or a value that Kaldi's feature program refuses.",
    effect="feature extraction stops at once, and makes no features",
    advice="correct or remove that line",
)


def refused(config: FeatureConfig, refusals: Iterable[ConfigFault], unchecked: str = "") -> Iterator[Finding]:
    for line, _, reason in refusals:
        hint = None if line else "set that option in the config, since its default does not fit the others"
        message = f"{config.program} stops: {reason}"
        yield CONFIG_REFUSED.finding(message, file=config.path, line=line, hint=hint, unchecked=unchecked)
