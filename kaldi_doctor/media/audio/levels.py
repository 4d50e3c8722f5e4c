"""Statistics of the first channel of some audio, gathered a block at a time in bounded memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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
            count = int(np.count_nonzero(is_near[2:] & is_near[1:-1] & is_near[:-2]))
            self._flat_tops[peak] = self._flat_tops.get(peak, 0) + count
        self._add_frames(values.astype(np.float32))

    def _add_frames(self, values: NDArray[np.float32]) -> None:
        self._sum += int(values.sum())
        values = np.concatenate([self._unframed, values]) if len(self._unframed) else values
        whole = len(values) - len(values) % self._frame
        frames, self._unframed = values[:whole].reshape(-1, self._frame), values[whole:]
        if not whole:
            return
        frames -= frames.mean(axis=1, keepdims=True)
        self._energies.append(np.einsum("ij,ij->i", frames, frames) / self._frame)
        if self._rate > 2.5 * WIDEBAND_BOTTOM:
            # Fricatives carry the high frequencies, and are the frames in which neighbouring samples differ most.
            steps = frames[:, 1:] - frames[:, :-1]
            chosen = np.argsort(np.einsum("ij,ij->i", steps, steps))[-_SPECTRA_PER_BLOCK:]
            spectra = np.fft.rfft(frames[chosen] * np.blackman(self._frame).astype(np.float32))
            self._spectrum += (spectra.real**2 + spectra.imag**2).sum(axis=0)

    def summary(self) -> Heard:
        peaks = (self._lowest, self._highest)
        heard = Heard(
            swing=self._highest - self._lowest,
            clipped=self._clipped,
            digest=int.from_bytes(self._hash.digest()[:7], "big"),
            flattened=sum(n for top, n in self._flat_tops.items() if min(abs(top - at) for at in peaks) <= _DITHER),
            offset=abs(round(self._sum / max(self.samples, 1))),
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
        hertz = np.arange(len(self._spectrum)) * self._rate / self._frame
        below = np.median(self._spectrum[(hertz > TELEPHONE_TOP - 700) & (hertz < TELEPHONE_TOP)])
        above = self._spectrum[(hertz > WIDEBAND_BOTTOM) & (hertz < WIDEBAND_BOTTOM + 1000)].mean()
        # A crude resampler mirrors the speech above 4 kHz, and leaves only a notch between the two.
        notch = self._spectrum[np.abs(hertz - _MIRROR) < _NOTCH].mean()
        return max(round(10 * np.log10((below + 1e-9) / (min(above, notch) + 1e-9))), 0)
