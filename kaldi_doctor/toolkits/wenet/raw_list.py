"""The list that WeNet's tools/make_raw_list.py makes of a data directory."""

from pathlib import Path

import numpy as np

from kaldi_doctor.core.wording import listed
from kaldi_doctor.tables.arrays import flags_at, picked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import FILTERED
from kaldi_doctor.toolkits.batching.conversion import Conversion, examples_of, last_rows
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.utterance_seconds import (
    audio_of_table,
    measure,
    stated_recording_seconds,
)
from kaldi_doctor.toolkits.wenet.decoding import ListedAudio, WenetList, decoded
from kaldi_doctor.toolkits.wenet.wenet_options import WenetOptions


def list_of_tables(path: Path, options: WenetOptions, builder: ForecastBuilder) -> WenetList:
    data = DataDir(path)
    for unread in ("utt2spk", "spk2utt"):
        data.substitute(unread, None)
    conversion = Conversion(data, "wenet", "tools/make_raw_list.py", builder)
    text, recordings = conversion.table("text", required=True), conversion.table("wav.scp", required=True)
    segments = conversion.table("segments", required=data.segmented)
    if not text or not recordings or (data.segmented and not segments):
        nothing = np.zeros(0, np.int64)
        return WenetList(Examples.numbered(path, 0), [], nothing > 0, np.zeros(0), nothing, nothing > 0)
    refused = recordings.field_counts != 2
    hint = "write the audio to files without spaces in their paths, and list those"
    conversion.stop_at(recordings, refused, "the line is not an id and one path, and WeNet runs no pipe", hint)
    utterances = segments or recordings
    conversion.require_same_marks([text, utterances])
    files = rows = conversion.rows_in(utterances, text)
    starts = ends = np.full(len(text), np.nan)
    if segments:
        starts, ends = (picked(times, rows, 0) for times in conversion.segment_times(segments))
        files = picked(last_rows(recordings, segments.field(1)), rows, -1)
        conversion.stop_at(text, (rows >= 0) & (files < 0), "no recording in wav.scp", conversion.check_hint)
    surplus = ~flags_at(rows[rows >= 0], len(utterances))
    if surplus.any() and (surplus := surplus & (text.keys.find(utterances.keys) < 0)).any():
        message = f"no line in text ({listed(utterances.keys.take(surplus), 1)}), so data.list will not have them"
        builder.add(utterances.finding(FILTERED, surplus, message, hint=conversion.check_hint, severity="warning"))
    measured = measure(data, "wenet", options)
    lines = ListedAudio(
        examples_of(text, np.arange(len(text))),
        (files >= 0) & ~refused[files],
        audio_of_table(measured, recordings, builder),
        files,
        starts,
        ends,
        lambda: stated_recording_seconds(measured, recordings.keys)[files],
    )
    return WenetList(lines.examples, text.values, *decoded(lines, path, options, builder), np.zeros(len(text), bool))
