"""Go through the samples of a file or a pipe in bounded memory, for level full."""

import itertools
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Iterator

import numpy as np

from kaldi_doctor.media.audio.containers import container_of, opened_part
from kaldi_doctor.media.audio.decoding import decoded
from kaldi_doctor.media.audio.formats import HEADERLESS
from kaldi_doctor.media.audio.levels import Levels
from kaldi_doctor.media.audio.pipes import require_audio
from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.audio.wav import TRAILER, is_metadata, is_rescaled_placeholder, read_wav, with_samples_present
from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.files import MediaFile
from kaldi_doctor.media.running.commands import Command

_CHUNK = 1 << 20
_ROUNDING = 4
"""sox works the length out before it resamples, and may then give a few samples fewer."""
_LONGEST_HEADER = 1 << 20
_NO_SIZE = b"\xff" * 4
_LARGEST_WAV = 1 << 32
"""Kaldi counts the bytes of a WAV in 32 bits."""


def hear_file(sound: Sound, start: int, time_limit: float) -> tuple[Sound, Levels | None]:
    """`start` is where the audio file begins within `sound.source`. No levels if nothing here can decode it."""
    if _is_16_bit_wav(sound):
        return sound, _wav_levels(sound, start)
    if sound.format.suits_libsndfile:
        with MediaFile(sound.source), opened_part(sound.source, start, sound.size) as stream:
            sound, levels = decoded(sound, stream)
        if levels:
            return sound, levels
    if start or sound.container == HEADERLESS or not shutil.which("ffmpeg"):
        return sound, None
    return _by_ffmpeg(sound, time_limit)


def _is_16_bit_wav(sound: Sound) -> bool:
    return (sound.container, sound.encoding, sound.bits) == ("WAV", "PCM", 16)


def _wav_levels(sound: Sound, start: int) -> Levels:
    start += sound.start
    end = start + sound.samples * sound.channels * 2
    with MediaFile(sound.source) as file:
        if end - start >= _LARGEST_WAV:
            raise _too_large()
        return _levels_of(sound, (file.read(place, min(_CHUNK, end - place)) for place in range(start, end, _CHUNK)))


def _levels_of(sound: Sound, chunks: Iterable[bytes]) -> Levels:
    """Blocks have one size, so that the figures do not depend on how a pipe cuts its output."""
    levels, pending = Levels(sound.rate), bytearray()
    width = 2 * sound.channels
    block = max(_CHUNK // width, 1) * width

    def add(size: int) -> None:
        levels.add(np.frombuffer(pending[:size], ">i2" if sound.big_endian else "<i2").reshape(-1, sound.channels))
        del pending[:size]

    for chunk in chunks:
        pending += chunk
        while len(pending) >= block:
            add(block)
    add(len(pending) // width * width)
    return levels


def _by_ffmpeg(sound: Sound, time_limit: float) -> tuple[Sound, Levels | None]:
    source = shlex.quote(f"file:{sound.source}")
    command = f"ffmpeg -nostdin -v error -protocol_whitelist file -i {source} -vn -acodec pcm_s16le -f wav -"
    try:
        output, levels = run_pipe(command, time_limit)
    except Unusable as stop:
        if sound.container == "FLAC" and stop.fault in (Fault.PIPE_FAILED, Fault.EMPTY):
            raise Unusable(Fault.DAMAGED, "neither libsndfile nor ffmpeg can decode it", sound.source) from None
        return sound, None  # another build or program may decode it
    if output.damage:
        return sound, None
    return sound._replace(rate=output.rate, channels=output.channels, samples=output.samples), levels


def _too_large() -> Unusable:
    return Unusable(Fault.TOO_LARGE, f"more than the {_LARGEST_WAV >> 30} GiB of samples that Kaldi can read")


def run_pipe(text: str, time_limit: float) -> tuple[Sound, Levels | None]:
    """What the command really gives. If it fails after giving some audio, that is the sound's `damage`."""
    with Command(text, time_limit) as command:
        chunks, head = command.output(), bytearray()
        for chunk in chunks:
            head += chunk
            if len(head) >= _LONGEST_HEADER:
                break
        try:
            sound = _header(bytes(head), command)
        except Unusable as refusal:
            raise (command.failure() if len(head) < _LONGEST_HEADER else None) or refusal from None
        if _is_16_bit_wav(sound):
            sound, levels = _streamed(sound, itertools.chain([bytes(head[sound.start :])], chunks))
        else:
            sound, levels = _spooled(sound, itertools.chain([bytes(head)], chunks))
        failure = command.failure()
        if not levels:
            if failure:
                raise failure
            return sound, None
        if not levels.samples:
            raise failure or Unusable(Fault.EMPTY, command.with_complaint("a header and no samples"))
        if failure:
            sound = sound._replace(damage=failure.fault, detail=f"after {levels.samples:,} samples, {failure.detail}")
        return sound, levels


def _header(head: bytes, command: Command) -> Sound:
    if not head:
        raise Unusable(Fault.PIPE_FAILED, command.with_complaint("no output"))
    container = container_of(head)
    sound = read_wav(lambda at, count: head[at : at + count], None) if container == "WAV" else Sound(container)
    return require_audio(sound)


def _spooled(sound: Sound, chunks: Iterator[bytes]) -> tuple[Sound, Levels | None]:
    """libsndfile has to seek."""
    with tempfile.TemporaryFile() as spool:
        for chunk in chunks:
            spool.write(chunk)
            if spool.tell() >= _LARGEST_WAV:
                raise _too_large()
        if sound.is_streamed:  # libsndfile would believe a size of 0
            spool.seek(sound.start - len(_NO_SIZE))
            spool.write(_NO_SIZE)
        spool.flush()
        spool.seek(0)
        return decoded(sound, spool)


def _streamed(sound: Sound, chunks: Iterator[bytes]) -> tuple[Sound, Levels | None]:
    block = 2 * sound.channels
    declared = sound.samples * block if sound.samples >= 0 else _LARGEST_WAV
    total, trailer = 0, b""

    def declared_part() -> Iterator[bytes]:
        nonlocal total, trailer
        for chunk in chunks:
            wanted = max(declared - total, 0)
            yield chunk[:wanted]
            trailer += chunk[wanted : wanted + TRAILER - len(trailer)]
            if (total := total + len(chunk)) >= _LARGEST_WAV:
                raise _too_large()

    levels = _levels_of(sound, declared_part())
    if trailer and is_metadata(sound, trailer, total - declared):
        total = declared
    if total < declared and is_rescaled_placeholder(sound):
        sound = sound._replace(samples=-1, is_streamed=True)
    elif total and 0 < declared - total <= _ROUNDING * block:
        sound = sound._replace(samples=total // block)
    return with_samples_present(sound, total // block), levels
