"""Read a manifest of lhotse's cuts."""

import os
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import counted
from kaldi_doctor.profiles.lhotse import LHOTSE
from kaldi_doctor.toolkits.batching.audio_files import NO_AUDIO_OPENED, read_each_once
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import LOADER_FILE_MISSING
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.json_lines import record_blocks
from kaldi_doctor.toolkits.batching.loader_options import LARGEST_NUMBER
from kaldi_doctor.toolkits.batching.manifest_lines import BadLines, decoded_blocks
from kaldi_doctor.toolkits.batching.missing_paths import why_not_found
from kaldi_doctor.toolkits.lhotse.cuts import Cuts, nothing_found, report_unusable_audio
from kaldi_doctor.toolkits.lhotse.lhotse_options import LhotseOptions

_NOT_CUTS = "give a manifest of cuts; `lhotse cut simple` makes one from recordings and supervisions"


class _Source(Struct, gc=False):
    type: str
    source: str


class _Recording(Struct, gc=False):
    sources: list[_Source]


class _Features(Struct, gc=False):
    storage_path: str | None = None


class _TrackCut(Struct, gc=False):
    duration: float
    recording: _Recording | None = None
    features: _Features | None = None


class _Track(Struct, gc=False):
    cut: _TrackCut
    offset: float = 0.0
    mute: bool = False


class _Cut(Struct, gc=False):
    id: str
    type: Literal["MonoCut", "MultiCut", "MixedCut", "Cut"]
    duration: float | None = None
    tracks: list[_Track] | None = None

    def __post_init__(self) -> None:
        if self.tracks:
            audible = [track for track in self.tracks if not track.mute] or self.tracks
            self.duration = round(max(track.offset + track.cut.duration for track in audible), 8)
        if self.duration is None or not 0 <= self.duration <= LARGEST_NUMBER:
            raise ValueError("the cut has no usable duration")


class _CutWithFiles(_Cut):
    recording: _Recording | None = None
    features: _Features | None = None


class _NamedFiles:
    """What the cuts will load: their stored features if they have any, else their audio."""

    def __init__(self) -> None:
        self.audio: list[str] = []
        self.audio_cuts: list[int] = []
        self.features: dict[str, list[int]] = {}
        self.not_files = 0

    def add(self, row: int, cut: _CutWithFiles) -> None:
        parts: list[_TrackCut | _CutWithFiles] = [track.cut for track in cut.tracks] if cut.tracks else [cut]
        for part in parts:
            if part.features:
                if part.features.storage_path and "://" not in part.features.storage_path:
                    self.features.setdefault(part.features.storage_path, []).append(row)
                continue
            for source in part.recording.sources if part.recording else ():
                if source.type == "file":
                    self.audio.append(source.source)
                    self.audio_cuts.append(row)
                else:
                    self.not_files += 1

    def report(self, cuts: Cuts, builder: ForecastBuilder) -> None:
        rows = np.array(self.audio_cuts, np.int64)
        audio, places = read_each_once(self.audio, LHOTSE)
        report_unusable_audio(cuts.examples, audio, rows, places, builder)
        if self.not_files:
            builder.assume(
                f"the audio of {counted(self.not_files, 'command or URL', 'commands or URLs')} can be loaded"
            )
        if missing := [path for path in self.features if not os.path.exists(path)]:
            cause, hint = why_not_found(missing[0])
            rows = np.unique([row for path in missing for row in self.features[path]])
            message = f"{counted(len(missing), 'file')} of features missing: {cause}"
            if len(missing) == len(self.features):
                builder.add(nothing_found(cuts.examples, rows, message))
            else:
                builder.add_fatal(cuts.examples.finding(LOADER_FILE_MISSING, rows, message, hint=hint))


def read_cut_manifest(path: Path, options: LhotseOptions, builder: ForecastBuilder) -> Cuts:
    if not path.name.endswith((".jsonl", ".jsonl.gz")):
        raise DoctorError(f"{path}: is not named .jsonl or .jsonl.gz; `lhotse copy` converts other manifests to that")
    bad, files = BadLines(path), _NamedFiles()
    shape = _Cut if options.level == "tables" else _CutWithFiles
    lines = decoded_blocks(path, builder, gzipped=path.suffix == ".gz")
    ids: list[str] = []
    seconds: list[float | None] = []
    for block in record_blocks(lines, shape, lambda fault: _Cut("", "Cut", 0), bad, _NOT_CUTS):
        for row, cut in enumerate(block if shape is _CutWithFiles else (), len(ids)):
            if isinstance(cut, _CutWithFiles):
                files.add(row, cut)
        ids += [cut.id for cut in block]
        seconds += [cut.duration for cut in block]
    for finding in bad.findings():
        builder.add_fatal(finding)
    cuts = Cuts(Examples.numbered(path, len(ids), ids), np.array(seconds, np.float64), ~bad.among(len(ids)))
    if options.level == "tables":
        builder.assume(NO_AUDIO_OPENED)
    else:
        files.report(cuts, builder)
    return cuts
