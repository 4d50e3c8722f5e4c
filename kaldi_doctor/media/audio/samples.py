"""Go through the samples of a file or a pipe in bounded memory, for level full."""

import hashlib
import itertools
from collections.abc import Iterator

import numpy as np

from kaldi_doctor.media.audio.containers import container_of
from kaldi_doctor.media.audio.pipes import require_audio
from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.audio.wav import TRAILER, is_metadata, read_wav, with_samples_present
from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.files import MediaFile
from kaldi_doctor.media.running.commands import Command

_CHUNK = 1 << 20
_LONGEST_HEADER = 1 << 20
_LARGEST_WAV = 1 << 32
"""Kaldi counts the bytes of a WAV in 32 bits."""
_FULL_SCALE = 32767
_LOUD = 32000
"""mu-law and a-law reach their limit just above this."""


class Levels:
    """Running statistics of the first channel of 16-bit samples."""

    def __init__(self, sound: Sound) -> None:
        self._type = np.dtype(">i2" if sound.big_endian else "<i2")
        self._channels = sound.channels
        self._rest = b""
        self._hash = hashlib.sha1(usedforsecurity=False)
        self._lowest, self._highest, self._clipped = _FULL_SCALE, -_FULL_SCALE - 1, 0
        self.samples = 0

    def add(self, chunk: bytes) -> None:
        self._hash.update(chunk)
        chunk = self._rest + chunk
        count = len(chunk) // (2 * self._channels)
        self._rest = chunk[count * 2 * self._channels :]
        if not count:
            return
        values = np.frombuffer(chunk, self._type, count * self._channels)[:: self._channels]
        lowest, highest = int(values.min()), int(values.max())
        self._lowest, self._highest = min(self._lowest, lowest), max(self._highest, highest)
        self.samples += count
        if max(-lowest, highest) >= _LOUD:
            sizes = np.abs(values.astype(np.int32))
            flat_top = (sizes >= _LOUD) & np.append(False, values[1:] == values[:-1])
            self._clipped += int(np.count_nonzero(flat_top | (sizes >= _FULL_SCALE)))

    def summary(self) -> tuple[int, int, int]:
        """The swing from lowest to highest, the clipped samples, and a digest."""
        return self._highest - self._lowest, self._clipped, int.from_bytes(self._hash.digest()[:7], "big")


def file_levels(sound: Sound, offset: int) -> Levels:
    levels = Levels(sound)
    start = max(offset, 0) + sound.start
    end = start + sound.samples * sound.channels * 2
    with MediaFile(sound.source) as file:
        if end - start >= _LARGEST_WAV:
            raise _too_large()
        for place in range(start, end, _CHUNK):
            levels.add(file.read(place, min(_CHUNK, end - place)))
    return levels


def _too_large() -> Unusable:
    return Unusable(Fault.TOO_LARGE, f"more than the {_LARGEST_WAV >> 30} GiB of samples that Kaldi can read")


def run_pipe(text: str, time_limit: float) -> tuple[Sound, Levels | None]:
    """What the command really gives. If it fails after giving some audio, that is the sound's `damage`.

    Only 16-bit WAV is read to its end. Of any other format, the header is all that is known.
    """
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
        if sound.format.unlike_plain_wav:
            if len(head) < _LONGEST_HEADER and (failure := command.failure()):
                raise failure
            return sound, None
        sound, levels = _streamed(sound, itertools.chain([bytes(head[sound.start :])], chunks))
        failure = command.failure()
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


def _streamed(sound: Sound, chunks: Iterator[bytes]) -> tuple[Sound, Levels]:
    levels, block = Levels(sound), 2 * sound.channels
    declared = sound.samples * block if sound.samples >= 0 else _LARGEST_WAV
    total, trailer = 0, b""
    for chunk in chunks:
        wanted = max(declared - total, 0)
        levels.add(chunk[:wanted])
        trailer += chunk[wanted : wanted + TRAILER - len(trailer)]
        if (total := total + len(chunk)) >= _LARGEST_WAV:
            raise _too_large()
    if trailer and is_metadata(sound, trailer, total - declared):
        total = declared
    return with_samples_present(sound, total // block), levels
