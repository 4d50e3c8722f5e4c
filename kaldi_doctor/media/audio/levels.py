"""Statistics of the first channel of some audio, gathered a block at a time in bounded memory."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.tables.arrays import Floats, median

FULL_SCALE = 32767
TELEPHONE_TOP = 3600
"""In Hz. Audio that was once sampled at 8 kHz has speech up to here, and nothing from `WIDEBAND_BOTTOM` on."""
WIDEBAND_BOTTOM = 4600

_LOUD = 32000
"""mu-law and a-law reach their limit just above this."""
_FRAME_SECONDS = 0.032
_SPECTRA_PER_BLOCK = 48
_MIRROR, _NOTCH = 4000, 40
_DITHER = 2
_PAUSE_DECIBELS = 45


class Heard(NamedTuple):
    """On the scale of 16-bit samples. The fields of `AudioReadings` of the same names say more."""

    swing: int = -1
    clipped: int = -1
    digest: int = -1
    flattened: int = -1
    loudness: int = -1
    offset: int = -1
    padding: int = -1
    cliff: int = -1


class Levels:
    def __init__(self, rate: int) -> None:
        import hashlib  # slow to load, and needed only at level full

        self.samples = 0
        self.is_finite = True
        self._rate = rate
        self._frame = max(round(rate * _FRAME_SECONDS), 16)
        self._hash = hashlib.sha1(usedforsecurity=False)
        self._lowest, self._highest, self._sum = FULL_SCALE, -FULL_SCALE - 1, 0
        self._clipped = 0
        self._flat_tops: dict[int, int] = {}
        self._unframed = np.zeros(0, np.float32)
        self._energies: list[NDArray[np.float32]] = []
        self._spectrum = np.zeros(self._frame // 2 + 1)

    def add(self, block: NDArray[Any]) -> None:
        """A row for each sample and a column for each channel: 16-bit integers, or floats from -1 to 1."""
        if not len(block):
            return
        if block.dtype.kind == "f":
            self.is_finite &= bool(np.isfinite(block).all())
            block = np.rint(np.nan_to_num(block).clip(-1, FULL_SCALE / 32768) * 32768)
        block = np.ascontiguousarray(block, "<i2")
        self._hash.update(block.data)
        values = block[:, 0]
        lowest, highest = int(values.min()), int(values.max())
        self._lowest, self._highest = min(self._lowest, lowest), max(self._highest, highest)
        self.samples += len(values)
        if max(-lowest, highest) >= _LOUD:
            sizes = np.abs(values.astype(np.int32))
            flat_top = (sizes >= _LOUD) & np.append(False, values[1:] == values[:-1])
            self._clipped += int(np.count_nonzero(flat_top | (sizes >= FULL_SCALE)))
        for peak, is_near in ((highest, values >= highest - _DITHER), (lowest, values <= lowest + _DITHER)):
            # A tone touches its peak too, but does not stay there for three samples.
            if np.count_nonzero(is_near) > 2:
                count = int(np.count_nonzero(is_near[2:] & is_near[1:-1] & is_near[:-2]))
                self._flat_tops[peak] = self._flat_tops.get(peak, 0) + count
        self._add_frames(values.astype(np.float32))

    def _add_frames(self, values: NDArray[np.float32]) -> None:
        values = np.concatenate([self._unframed, values]) if len(self._unframed) else values
        whole = len(values) - len(values) % self._frame
        frames, self._unframed = values[:whole].reshape(-1, self._frame), values[whole:]
        if not whole:
            return
        sums = np.einsum("ij->i", frames)
        self._sum += int(sums.sum(dtype=np.float64))
        frames -= (sums / np.float32(self._frame))[:, None]
        energies = _products(frames, frames)
        self._energies.append(energies / np.float32(self._frame))
        if self._rate > 2.5 * WIDEBAND_BOTTOM:
            # Fricatives carry the high frequencies, and are the frames in which neighbouring samples differ most.
            squared_steps = 2 * (energies - _products(frames[:, 1:], frames[:, :-1]))
            squared_steps -= frames[:, 0] ** 2 + frames[:, -1] ** 2
            chosen = np.argsort(squared_steps)[-_SPECTRA_PER_BLOCK:]
            spectra = np.fft.rfft(frames[chosen] * _window(self._frame))
            self._spectrum += (spectra.real**2 + spectra.imag**2).sum(axis=0)

    def summary(self) -> Heard:
        peaks = (self._lowest, self._highest)
        heard = Heard(
            swing=self._highest - self._lowest,
            clipped=self._clipped,
            digest=int.from_bytes(self._hash.digest()[:7], "big"),
            flattened=sum(n for top, n in self._flat_tops.items() if min(abs(top - at) for at in peaks) <= _DITHER),
            offset=abs(round((self._sum + int(self._unframed.sum())) / max(self.samples, 1))),
        )
        if not self._energies:
            return heard
        energies = np.concatenate(self._energies)
        sounding = np.flatnonzero(energies >= energies.max() * 10 ** (-_PAUSE_DECIBELS / 10))
        padding = int(sounding[0] + len(energies) - 1 - sounding[-1]) * self._frame
        return heard._replace(loudness=round(float(energies.max()) ** 0.5), padding=padding, cliff=self._cliff())

    def _cliff(self) -> int:
        if not self._spectrum.any():
            return -1
        below = median(self._band(TELEPHONE_TOP - 700, TELEPHONE_TOP))
        above = self._band(WIDEBAND_BOTTOM, WIDEBAND_BOTTOM + 1000).mean()
        # A crude resampler mirrors the speech above 4 kHz, and leaves only a notch between the two.
        notch = self._band(_MIRROR - _NOTCH, _MIRROR + _NOTCH).mean()
        return max(round(10 * np.log10((below + 1e-9) / (min(above, notch) + 1e-9))), 0)

    def _band(self, low: int, high: int) -> Floats:
        """The spectrum strictly between two frequencies."""
        return self._spectrum[low * self._frame // self._rate + 1 : -(-high * self._frame // self._rate)]


def _products(left: NDArray[np.float32], right: NDArray[np.float32]) -> NDArray[np.float32]:
    """The dot product of each pair of rows."""
    return np.einsum("ij,ij->i", left, right)


@lru_cache(maxsize=16)
def _window(size: int) -> NDArray[np.float32]:
    return np.blackman(size).astype(np.float32)
