"""The options of Kaldi's feature programs, each with its default."""

from typing import Any

from kaldi_doctor.media.kaldi_options import STANDARD_OPTIONS

_FRAMES = STANDARD_OPTIONS | {
    "sample-frequency": 16000.0,
    "frame-length": 25.0,
    "frame-shift": 10.0,
    "snip-edges": True,
}
_SPECTRA = _FRAMES | {
    "allow-downsample": False,
    "allow-upsample": False,
    "blackman-coeff": 0.42,
    "channel": -1,
    "dither": 1.0,
    "energy-floor": 0.0,
    "max-feature-vectors": -1,
    "min-duration": 0.0,
    "output-format": "kaldi",
    "preemphasis-coefficient": 0.97,
    "raw-energy": True,
    "remove-dc-offset": True,
    "round-to-power-of-two": True,
    "subtract-mean": False,
    "window-type": "povey",
    "write-utt2dur": "",
}
_MEL_BANKS = _SPECTRA | {
    "debug-mel": False,
    "high-freq": 0.0,
    "htk-compat": False,
    "low-freq": 20.0,
    "num-mel-bins": 23,
    "use-energy": True,
    "utt2spk": "",
    "vtln-high": -500.0,
    "vtln-low": 100.0,
    "vtln-map": "",
    "vtln-warp": 1.0,
}
_PITCH = _FRAMES | {
    "delta-pitch": 0.005,
    "frames-per-chunk": 0,
    "lowpass-cutoff": 1000.0,
    "lowpass-filter-width": 1,
    "max-f0": 400.0,
    "max-frames-latency": 0,
    "min-f0": 50.0,
    "nccf-ballast": 7000.0,
    "nccf-ballast-online": False,
    "penalty-factor": 0.1,
    "preemphasis-coefficient": 0.0,
    "recompute-frame": 500,
    "resample-frequency": 4000.0,
    "simulate-first-pass-online": False,
    "soft-min-f0": 10.0,
    "upsample-filter-width": 5,
}
_PITCH_PROCESSING = {
    "add-delta-pitch": True,
    "add-normalized-log-pitch": True,
    "add-pov-feature": True,
    "add-raw-log-pitch": False,
    "delay": 0,
    "delta-pitch-noise-stddev": 0.005,
    "delta-pitch-scale": 10.0,
    "delta-window": 2,
    "normalization-left-context": 75,
    "normalization-right-context": 75,
    "pitch-scale": 2.0,
    "pov-offset": 0.0,
    "pov-scale": 2.0,
}

PROGRAMS: dict[str, dict[str, Any]] = {
    "compute-mfcc-feats": _MEL_BANKS | {"num-ceps": 13, "cepstral-lifter": 22.0},
    "compute-fbank-feats": _MEL_BANKS | {"use-energy": False, "use-log-fbank": True, "use-power": True},
    "compute-plp-feats": _MEL_BANKS
    | {"num-ceps": 13, "cepstral-lifter": 22, "cepstral-scale": 1.0, "compress-factor": 0.33333, "lpc-order": 12},
    "compute-spectrogram-feats": _SPECTRA | {"return-raw-fft": False},
    "compute-kaldi-pitch-feats": _PITCH,
    "compute-and-process-kaldi-pitch-feats": _PITCH | _PITCH_PROCESSING,
    "process-kaldi-pitch-feats": STANDARD_OPTIONS | _PITCH_PROCESSING | {"srand": 0},
}
KINDS = ("mfcc", "fbank", "plp", "spectrogram", "pitch")
"""The words by which the name of a config tells its program."""
