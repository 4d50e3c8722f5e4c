"""What an ffmpeg command makes of its input: format, rate, channels and length."""

import math
from functools import lru_cache

from kaldi_doctor.core.wording import counted
from kaldi_doctor.media.audio.ffmpeg_options import STANDARD_INPUT, Excerpt, Job, read_job
from kaldi_doctor.media.audio.installed import has_option
from kaldi_doctor.media.audio.mp4 import with_estimate
from kaldi_doctor.media.audio.sound import Load, Sound, WritesFile, sure_to_fail
from kaldi_doctor.media.faults import Fault, Unusable, not_understood

_DEMUXERS = {"wav": "WAV", "flac": "FLAC", "mp3": "MP3", "ogg": "Ogg"}
_SOUGHT_EXACTLY = ("WAV", "FLAC", "SPHERE", "AIFF", "MP3", "Ogg", "raw")
_KNOWN = (*_SOUGHT_EXACTLY, "shorten SPHERE", "RF64", "Wave64", "AU", "CAF", "MP4", "WebM", "AAC", "WMA")
_MOST_MIXED = 8
"""ffmpeg knows where up to so many channels stand, and so how to mix them."""
_TAPS = 32
_CUTOFF = 0.97
_MICROSECONDS = 1_000_000


def ffmpeg(words: list[str], load: Load) -> Sound:
    name, job = read_job(words)
    is_piped = name in STANDARD_INPUT
    sound = load("-" if is_piped else name)
    if job.output_file:
        raise WritesFile("ffmpeg", job.output_file)
    if job.refusal:
        raise sure_to_fail(job.refusal)
    sound = _as_read(sound, job)
    if sound.container == "MP4" and not is_piped:
        sound = with_estimate(sound)
    rate, samples, doubt = _decoded(sound, is_piped)
    channels = _channels(sound, job, words[0])
    if job.input_cut:
        delay = sound.coding.delay if sound.coding and sound.encoding == "MP3" else 0
        samples = _cut(samples, rate, job.input_cut, delay)
        if job.input_cut.start and is_piped:
            samples, doubt = -1, doubt or "ffmpeg seeking in a pipe"
        elif job.input_cut.start and sound.container not in _SOUGHT_EXACTLY:
            doubt = doubt or f"the exact place to which ffmpeg seeks in {sound.kind}"
    if job.rate and job.rate != rate:
        if not rate:
            samples = -1
        elif samples > 0:
            taps = _taps(rate, job.rate)
            if samples < 2 * taps:
                doubt = doubt or "ffmpeg resampling a very short piece"
            samples = _resampled(samples, rate, job.rate, taps)
        rate = job.rate
    if job.output_cut:
        samples = _cut(samples, rate, job.output_cut)
    return sound.turned_into(job.container, job.encoding, job.bits, rate, channels, samples, doubt, is_streamed=True)


def _as_read(sound: Sound, job: Job) -> Sound:
    if job.demuxer == "s16le":
        channels = job.input_channels or 1
        if not job.input_rate or not sound.size or sound.size % (2 * channels):
            raise not_understood("ffmpeg reading raw samples")
        return Sound("raw", "PCM", 16, job.input_rate, channels, sound.size // (2 * channels), sound.source)
    if sound.container not in _KNOWN or (job.demuxer and _DEMUXERS.get(job.demuxer) != sound.container):
        raise not_understood(f"ffmpeg reading {sound.kind}" + (f" as {job.demuxer}" if job.demuxer else ""))
    if job.input_rate:
        raise sure_to_fail(f"ffmpeg takes -ar before -i only for raw samples, and its input is {sound.kind}")
    if job.input_channels:
        raise not_understood("ffmpeg with -ac before -i")
    if sound.container == "shorten SPHERE" and sound.encoding != "PCM":
        raise not_understood("ffmpeg reading shorten-compressed mu-law")
    return sound


def _decoded(sound: Sound, is_piped: bool) -> tuple[int, int, str]:
    """The rate and the samples that the decoder gives, and any doubt about them."""
    if not (coding := sound.coding):
        return sound.rate, -1 if sound.open_ended else sound.samples, ""
    # Some versions keep the padding of MP3 in a pipe. All keep it if the file is a sixteenth larger than declared.
    may_keep_padding = coding.padding and (is_piped or 20 * coding.tail > sound.size - sound.start)
    doubt = "whether ffmpeg cuts the padding of this MP3" if may_keep_padding else ""
    if coding.is_one_page and sound.encoding == "Vorbis":
        doubt = "the exact length that ffmpeg gives very short Vorbis"
    return coding.rate, coding.trimmed if sound.samples >= 0 else -1, doubt


def _channels(sound: Sound, job: Job, program: str) -> int:
    if job.maps_channel:
        is_known = has_option(program, "map_channel", "map_metadata")
        if is_known is None:
            raise not_understood("whether this ffmpeg has -map_channel, which version 7 removed")
        if not is_known:
            raise Unusable(Fault.NO_PROGRAM, "ffmpeg before version 7, for -map_channel")
    if job.picked is not None:
        if job.picked >= sound.channels > 0 and job.maps_channel:
            has = counted(sound.channels, "channel")
            raise sure_to_fail(f"ffmpeg is to take channel {job.picked}, counted from 0, but its input has {has}")
        if job.picked >= max(sound.channels, 1):
            raise not_understood("ffmpeg picking a channel that its input lacks")
        return job.channels or 1
    if job.channels not in (0, sound.channels) and max(job.channels, sound.channels) > _MOST_MIXED:
        raise not_understood("ffmpeg mixing many channels")
    return job.channels or sound.channels


def _cut(samples: int, rate: int, cut: Excerpt, delay: int = 0) -> int:
    """The start and the duration are each rounded to a sample. A seek adds the delay, in whole microseconds."""
    if samples < 0 or not rate:
        return -1
    start = _rounded((cut.start + _rounded(delay * _MICROSECONDS, rate)) * rate, _MICROSECONDS) - delay
    left = max(samples - start, 0)
    return min(left, _rounded(cut.duration * rate, _MICROSECONDS)) if cut.duration else left


def _rounded(dividend: int, divisor: int) -> int:
    return (dividend + divisor // 2) // divisor


@lru_cache(maxsize=64)
def _taps(old: int, new: int) -> int:
    taps = math.ceil(_TAPS / min(new * _CUTOFF / old, 1))
    return taps + taps % 2


def _resampled(samples: int, old: int, new: int, taps: int) -> int:
    """Its filter gives a sample wherever it fits, on input that is mirrored a little way past both ends."""

    def outputs(inputs: int) -> int:
        return -(-(inputs - taps + 1) * new // old)

    padded = samples + (taps - 1) // 2
    left_over = padded - outputs(padded) * old // new
    return max(outputs(padded + (min(left_over, taps) + 1) // 2), 0)
