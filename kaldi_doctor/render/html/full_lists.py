"""The commands that print the whole of a list which the page has cut."""

import dataclasses
from collections.abc import Iterator, Sequence

from kaldi_doctor.checks.check import Directory
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.report.contents import Report

_CHANGE_THE_FINDINGS = ("level", "feat_config", "speed_perturb", "cmd")


class FullLists:
    def __init__(
        self, report: Report, paths: Sequence[Directory], settings: ReadSettings, chain_args: Sequence[str]
    ) -> None:
        self._report = report
        self._paths = paths
        self._settings = settings
        self._chain_args = chain_args

    def findings(self, code: str = "") -> list[list[str]]:
        """A pipeline that prints the rows of one rule, or of all."""
        report, settings = self._report, self._settings
        check = ["kaldi-doctor", "check", *map(_as_argument, map(str, self._paths))]
        check += _options(report.options, [field.name for field in dataclasses.fields(report.options)])
        check += _options(settings, _CHANGE_THE_FINDINGS)
        forecast = report.forecast
        # A recipe also brings the feature config.
        if not code or not forecast or forecast.recipe or any(each.code == code for each in forecast.findings):
            check += self._chain_args
        check += ["--format", "tsv"]
        return [check, ["awk", f'$1 == "{code}"']] if code else [check]

    def stats(self, directory: str, per: str) -> list[list[str]]:
        words = ["kaldi-doctor", "stats", _as_argument(directory), "--per", per]
        if per == "word":
            return [[*words, *_options(self._report.options, ["lang"])], ["awk", "-F", "\\t", "$3 == 0"]]
        if per == "speaker":
            words += _options(self._report.options, ["toolkit"])
            words += _options(self._settings, ["level", "feat_config", "cmd"])
        return [words]


def _as_argument(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def _options(record: object, names: Sequence[str]) -> Iterator[str]:
    """The fields of `CheckOptions` and `ReadSettings` are named as the options. Defaults are left out."""
    for name in names:
        value, option = getattr(record, name), f"--{name.replace('_', '-')}"
        if value is True:
            yield option
        elif value and value != getattr(type(record), name):
            yield from (option, ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value))
