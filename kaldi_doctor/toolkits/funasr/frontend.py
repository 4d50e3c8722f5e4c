"""Count the frames that FunASR's frontend makes, and compare them with the lengths that the manifest declares."""

from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.tables.arrays import Flags, Floats
from kaldi_doctor.toolkits.batching.audio_files import read_audio_files
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import AUDIO_UNUSABLE, NOT_CHECKED
from kaldi_doctor.toolkits.funasr.funasr_options import FunasrOptions
from kaldi_doctor.toolkits.funasr.inputs import FunasrManifest

SOURCE_LEN_WRONG = Rule(
    "funasr-source-len-wrong",
    "warning",
    "A FunASR manifest's source_len is absent, or is not the length of the audio.",
    effect="the filters and the sampler trust it, so batches are larger or smaller than batch_size intends",
    advice="set source_len to the length in 10 ms frames, as FunASR's scp2jsonl does",
)
REPLACED = Rule(
    "funasr-examples-replaced",
    "error",
    "FunASR's SenseVoice datasets reject an example that has more frames than batch_size, whatever the batch type.",
    effect="a random other example takes its place, and a batch with none left becomes one row of noise",
    advice="count batch_size in frames, and make it at least the longest example",
)

_RATE, _HOP, _WINDOW, _PADDED_FRAMES = 16000, 160, 400, 3000
_SLACK_FRAMES, _SLACK_SHARE = 3, 0.1


class FrontendOutput(NamedTuple):
    frames: Floats
    """The length of each example's features. With do_pad_trim it is always 3000."""
    audio_frames: Floats
    """The length that the frontend reports, which ignores do_pad_trim."""
    misdeclared: Flags
    """The examples whose source_len does not fit their audio."""
    replaced: Flags
    """The examples that the dataset replaces with a random other one."""


def replaces_examples(options: FunasrOptions) -> bool:
    return options.current and options.sense_voice


def measure_frames(manifest: FunasrManifest, options: FunasrOptions, builder: ForecastBuilder) -> FrontendOutput:
    samples, unusable = _samples(manifest, options, builder)
    measured = ~np.isnan(samples)
    samples = np.where(measured, samples, manifest.source_len * _HOP)
    frames = audio_frames = _frames(samples, options)
    if options.whisper and options.do_pad_trim:
        frames = np.full(len(samples), float(_PADDED_FRAMES))
    # source_len may count 10 ms frames or the frontend's own frames.
    misdeclared = measured & _differ(manifest.source_len, samples // _HOP) & _differ(manifest.source_len, frames)
    rejected = manifest.kept & ~unusable & (audio_frames > options.budget) & replaces_examples(options)
    if rejected.any():
        longest = int(audio_frames[rejected].max())
        message = f"{counted(int(rejected.sum()), 'example')} with more frames than batch_size {options.budget:,}"
        overrides = f"++dataset_conf.batch_size={max(longest, int(manifest.source_len[manifest.kept].max()))}"
        if options.unit == "example":
            overrides = f"++dataset_conf.batch_type=length {overrides}"
        hint = f"train with `{overrides}` or more"
        builder.add(manifest.examples.finding(REPLACED, rejected, f"{message}, up to {longest:,}", hint=hint))
    return FrontendOutput(frames, audio_frames, misdeclared, rejected | (unusable & replaces_examples(options)))


def describe_misdeclared(manifest: FunasrManifest, frontend: FrontendOutput) -> str:
    first = np.argmax(frontend.misdeclared)
    declared = "none, which counts as 1" if manifest.undeclared[first] else f"{manifest.source_len[first]:g}"
    return (
        f"source_len disagrees with the audio on {counted(int(frontend.misdeclared.sum()), 'line')} "
        f"(line {manifest.examples.lines[first]} declares {declared}; "
        f"the frontend makes {frontend.frames[first]:g} frames)"
    )


def _samples(manifest: FunasrManifest, options: FunasrOptions, builder: ForecastBuilder) -> tuple[Floats, Flags]:
    """Each example's samples at 16 kHz, NaN if unknown, and whether its audio cannot be loaded."""
    samples, unusable = np.full(len(manifest.kept), np.nan), np.zeros(len(manifest.kept), bool)
    if not manifest.sources:
        return samples, unusable
    if options.level == "tables":
        builder.assume("source_len is the true length in 10 ms frames, as no audio was opened")
        return samples, unusable
    rows = np.array([row for row in np.flatnonzero(manifest.kept).tolist() if "://" not in manifest.sources[row]], int)
    audio = read_audio_files([manifest.sources[row] for row in rows.tolist()])
    samples[rows] = np.ceil(np.round(audio.seconds * _RATE, 3))
    for chosen, message, hint in audio.faults():
        unusable[rows[chosen]] = True
        fatal = not replaces_examples(options)
        effect = (
            "FunASR raises an exception at that batch" if fatal else "a random other example takes each one's place"
        )
        finding = manifest.examples.finding(AUDIO_UNUSABLE, rows[chosen], message, hint=hint, effect=effect)
        builder.add(finding, fatal=fatal)
    if (unknown := manifest.kept & np.isnan(samples) & ~unusable).any():
        message = f"source_len is trusted for {counted(int(unknown.sum()), 'source')} with no length in a local header"
        builder.add(manifest.examples.finding(NOT_CHECKED, unknown, message, hint="use local WAV or FLAC files"))
    return samples, unusable


def _frames(samples: Floats, options: FunasrOptions) -> Floats:
    if not options.whisper:
        return np.ceil(np.maximum((samples - _WINDOW) // _HOP + 1, 1) / options.lfr_n)
    return samples // _HOP


def _differ(declared: Floats, real: Floats) -> Flags:
    return abs(declared - real) > np.maximum(_SLACK_FRAMES, _SLACK_SHARE * real)
