"""The steps between a data directory that exists and the one that a recipe trains on."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.recipes.data_steps import DataVersion
from kaldi_doctor.forecasting.recipes.shell.values import ShellValue, is_known

_MOST_STEPS = 10_000


class DataCopy(NamedTuple):
    """One copy of a directory's utterances in the training data."""

    source: str
    speed: ShellValue | None
    prefix: str


@dataclass
class Lineage:
    copies: list[DataCopy] = field(default_factory=list)
    extraction: DataVersion | None = None
    """The step that makes the features which are trained on."""
    unmodelled: list[DataVersion] = field(default_factory=list)
    mergers: list[DataVersion] = field(default_factory=list)


def is_same_directory(path: str, other: str | os.PathLike[str]) -> bool:
    return is_known(path) and os.path.realpath(path) == os.path.realpath(other)


def nearest_on_disk(version: DataVersion) -> str:
    """The last directory on the way that has been made. If there is none, the first that is needed."""
    while version.sources and not os.path.isfile(os.path.join(version.path, "utt2spk")):
        version = version.sources[0]
    return version.path


def directories_behind(trained: DataVersion) -> set[str]:
    """The paths of the trained data and of all that it is made from."""
    seen, waiting = {trained}, [trained]
    while waiting:
        sources = set(waiting.pop().sources) - seen
        seen |= sources
        waiting += sources
    return {version.path for version in seen}


def last_edit(version: DataVersion) -> DataVersion | None:
    """The last step that rewrites a table in this very directory, as a filter by length does."""
    while not version.edits_table:
        if len(version.sources) != 1 or version.sources[0].path != version.path:
            return None
        version = version.sources[0]
    return version


def lineage_of(trained: DataVersion, directory: str | os.PathLike[str]) -> Lineage:
    """Back from the trained data to `directory`, or as far as the recipe tells."""
    found, visits = Lineage(), 0
    has_features = os.path.isfile(os.path.join(directory, "feats.scp"))
    waiting: list[tuple[DataVersion, ShellValue | None, str]] = [(trained, None, "")]
    while waiting:
        version, speed, prefix = waiting.pop()
        visits += 1
        if visits > _MOST_STEPS:
            raise DoctorError(f"{trained.place}: making the training data passes the limit of {_MOST_STEPS:,} steps")
        is_given = is_same_directory(version.path, directory)
        if version.feat_config and not (found.extraction or speed or (is_given and has_features)):
            found.extraction = version
        if is_given or not version.sources:
            found.copies.append(DataCopy(version.path, speed, prefix))
            continue
        if version.unmodelled or (speed and version.speed):
            found.unmodelled.append(version)
        if len(version.sources) > 1:
            found.mergers.append(version)
        waiting += [(source, speed or version.speed, prefix + version.prefix) for source in version.sources[::-1]]
    return found
