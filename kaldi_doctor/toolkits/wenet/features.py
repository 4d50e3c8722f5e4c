"""How many frames of features WeNet makes."""

import numpy as np

from kaldi_doctor.tables.arrays import Floats, Ints
from kaldi_doctor.toolkits.wenet.wenet_options import WenetOptions

SPEEDS = (0.9, 1.0, 1.1)


def resampled(samples: Floats, rate: Ints, options: WenetOptions) -> Floats:
    """torchaudio rounds the new length up, in single precision."""
    new = np.ceil((options.resample_rate * samples / rate).astype(np.float32))
    return np.where(rate == options.resample_rate, samples, new)


def count_frames(samples: Floats, options: WenetOptions, speed: Floats | float = 1.0) -> Ints:
    """0 where the extraction raises an exception, because the audio is shorter than its window."""
    samples, rate = np.rint(samples / speed), options.resample_rate
    if options.feats_type == "log_mel_spectrogram":
        samples = (
            np.full(len(samples), options.max_duration * rate) if options.pad_or_trim else samples + options.padding
        )
        frames = np.where(samples > options.n_fft // 2, (samples - options.n_fft % 2) // options.hop_length, 0)
    else:
        window, shift = (
            int(rate * milliseconds * 0.001) for milliseconds in (options.frame_length, options.frame_shift)
        )
        frames = np.maximum((samples - window) // shift + 1, 0)
    return frames.astype(np.int64)


def augmented_frames(samples: Floats, options: WenetOptions) -> Ints:
    """One possible outcome of speed_perturb and spec_trim."""
    generator = np.random.RandomState(0)
    frames = count_frames(samples, options, generator.choice(SPEEDS, len(samples)) if options.speed_perturb else 1.0)
    if not options.spec_trim:
        return frames
    trimmed = generator.randint(1, options.spec_trim_max_t + 1, len(frames))
    return np.where(trimmed < frames / 2, frames - trimmed, frames)
