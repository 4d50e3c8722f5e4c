"""Segments that do not fit their recordings."""

from kaldi_doctor.logs.command_templates import check_command, drop_command
from kaldi_doctor.logs.signature import MessageRole, Signature

_LINES = ["Successfully processed {:n} lines out of {total:n} in the segments file"]
_SKIPPED = "these segments get no features, although the job exits with 0"

SIGNATURES = [
    Signature(
        "segment-past-end",
        [
            "is too far out of file data range [0,{length:n}s]; skipping segment '{id}",
            "Segment start is out of file data range [0, {length:n}s]; skipping segment '{id}",
            "End sample too far out of range {:n} [length:] {:n}, skipping segment {id}",
            "Start sample out of range {:n} [length:] {:n}, skipping segment {id}",
        ],
        "segments lie past the end of their audio[, such as {id}][ in a recording of {length} s]: the times are wrong "
        "or not in seconds, or the recording is truncated",
        "correct the times in segments, or clip or drop those segments",
        commands=[
            check_command("shows by how much they are out"),
            drop_command("clips or drops them", "--level headers"),
        ],
        effect=_SKIPPED,
        caught_by=("segment-past-end", "segment-unit"),
        out_of=_LINES,
    ),
    Signature(
        "segment-bad-times",
        [
            "Invalid line in segments file [{fault:t}]: {id}",
            "Invalid line in segments file: {id}",
            "badly formatted segments file",
            "Bad line in segments file {id}",
            "RuntimeError: Format is invalid: {id}",
        ],
        "segments has invalid lines[, such as that of {id}][ ({fault})]: each needs an utterance, a recording, and "
        "start and end times in seconds with a decimal point, the start not negative and before the end",
        "correct or remove those lines",
        commands=[check_command("says what is wrong with each")],
        caught_by=(
            "segment-bad-time",
            "segment-backwards",
            "segment-negative-start",
            "segment-decimal-comma",
            "field-count",
        ),
        out_of=_LINES,
    ),
    Signature(
        "recording-missing",
        ["Could not find recording {recording}, skipping segment {id}", 'RuntimeError: Not found "{recording}" in'],
        "segments names a recording[, {recording},] that is missing from wav.scp or could not be read",
        "make the recording ids in segments match those in wav.scp",
        commands=[check_command("lists them")],
        role=MessageRole.SYMPTOM,
        effect=_SKIPPED,
        caught_by="ids-missing",
        out_of=_LINES,
    ),
    Signature(
        "segment-too-short",
        [") Segment {id} too short, skipping it", "File: {id} is too short ({:n} sec): producing no output"],
        "segments were skipped as too short[, such as {id}]; the minimum is 0.1 s by default",
        "merge them with their neighbours, or remove them; if most are that short, check that the times are in seconds",
        commands=[drop_command("drops them")],
        role=MessageRole.LOSS,
        caught_by="segment-too-short",
        out_of=[*_LINES, "Done {:n} out of {total:n} utterances"],
    ),
]
