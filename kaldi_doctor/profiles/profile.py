"""What one toolkit needs of a directory, and how bad each fault is for it."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from kaldi_doctor.core.findings import Circumstance, Finding, Severity, folded, ranked
from kaldi_doctor.media.audio.formats import AudioFormat
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.tables.arrays import Flags
from kaldi_doctor.tables.datadir import DataDir

ANY_RULE = "*"
Channels = Literal["mono", "mono in pipes", "alike", "any"]


class Ruling(NamedTuple):
    severity: Severity | None
    """None where the finding is no fault for the toolkit."""
    effect: str = ""
    """What the toolkit then does, if the finding's own effect does not say it."""


class Basis(NamedTuple):
    """Why a directory is judged for a toolkit."""

    kind: Literal["named", "shown", "assumed", "implied"]
    """The user named it, the directory or its recipe shows it, nothing shows any, or the command has only one."""
    reason: str


Rulings = Mapping[tuple[str, Circumstance | None], Ruling]

ALIKE_FOR_ALL: Rulings = {
    ("transcript-empty", "all"): Ruling("error"),
    ("repair-unfinished", "nothing-changed"): Ruling("warning", "it has changed no table"),
    ("audio-narrowband", "all"): Ruling("note", "nothing, unless the model is to be used on wideband speech"),
    ("list-stale", "harmless"): Ruling("warning"),
}


def for_each(codes: str, severity: Severity | None, effect: str = "") -> Rulings:
    """One ruling for several rules, whose codes are separated by spaces."""
    return {(code, None): Ruling(severity, effect) for code in codes.split()}


class Profile:
    """A subclass for each toolkit says where it differs from these defaults. Rules are named by their codes."""

    name: str
    """Of the toolkit, as --toolkit takes it."""
    title = "the toolkit"
    """Its name in a sentence."""
    basis = Basis("implied", "the command is for it")

    accepted_audio = "a format that the toolkit reads"
    takes_pipes = True
    takes_spaces_in_paths = True
    takes_segments = True
    channels: Channels = "mono"
    """What it needs of the audio. "alike" is the same number throughout."""
    declares_mono = False
    """Whether it accepts several channels, but describes the audio as if it had one."""
    loads_as_it_is = False
    """Whether the model gets the samples of each file with no resampling on the way."""
    required_measures: tuple[str, ...] = ()
    """Those of utt2num_samples and feats_shape without which it stops."""
    goes_by_utt2spk = True
    """Whether utt2spk says which utterances there are, or the audio does."""
    rulings: Rulings = ALIKE_FOR_ALL
    """For a rule in a circumstance, for ANY_RULE in a circumstance, or for a rule in any (None), in that order. A
    finding with no ruling has its rule's severity."""

    guesses_side_tables = True
    """Whether files such as text.lc and spk1.scp belong to the directory, or only plain names such as utt2emo."""
    unrepaired: frozenset[str] = frozenset()
    """The rules whose faults a repair leaves as they are."""
    selecting_tables: tuple[str, ...] = ()
    """Tables that are not essential, and in which a missing line drops the utterance all the same."""
    keeps_first_of_conflicts = False
    """Whether the first of an id's differing lines is kept. Otherwise its utterance goes, or its table is set aside."""
    keeps_every_table = False
    """Whether the utterances that a cache cannot be completed for are dropped, or the cache is set aside."""
    drops_segment_channels = False
    """Whether a fifth field of segments is removed, or left as an error."""
    always_respaces = False
    """Whether utt2spk, spk2utt and segments get single spaces even if there is nothing else to repair."""
    stops_when_ambiguous = True
    """Whether a repair refuses if damaged lines or respelt ids have more than one reading."""

    def for_directory(self, directory: Path, basis: Basis) -> "Profile":
        profile = copy.copy(self)
        profile.basis = basis
        profile._adapt_to(directory)
        return profile

    def _adapt_to(self, directory: Path) -> None:
        """A toolkit that has several kinds of directory tells them apart here."""

    def open(self, directory: str | PathLike[str], extra_tables: Iterable[str] = ()) -> DataDir:
        """The directory as the toolkit sees it."""
        guess = self.guesses_side_tables
        return DataDir(directory, extra_tables, guess_tables=guess, goes_by_utt2spk=self.goes_by_utt2spk)

    def uses(self, table: str) -> bool:
        """A table that the toolkit does not use still follows a repair, but no fault in it costs an utterance."""
        return True

    def tolerated_ids(self, data: DataDir, name: str) -> Flags:
        """The ids whose faulty or missing line in a table is no reason to drop anything."""
        return np.full(len(data.rows(name)), not self.uses(name))

    def required_tables(self, data: DataDir, options: CheckOptions) -> set[str]:
        raise NotImplementedError

    def objection_to(self, audio_format: AudioFormat) -> str:
        """What the toolkit cannot read about audio of this format; empty if it reads it."""
        return ""

    def ruling(self, finding: Finding, data: DataDir, options: CheckOptions) -> Ruling:
        keys = (finding.code, finding.circumstance), (ANY_RULE, finding.circumstance), (finding.code, None)
        return next((self.rulings[key] for key in keys if key in self.rulings), Ruling(finding.severity))

    def judge(self, findings: Iterable[Finding], data: DataDir, options: CheckOptions) -> list[Finding]:
        """Give the findings of one directory their severities, and fold the knock-ons under their causes."""
        judged = []
        for finding in findings:
            severity, effect = self.ruling(finding, data, options)
            if severity:
                judged.append(replace(finding, severity=severity, effect=effect or finding.effect))
        return folded(ranked(judged))
