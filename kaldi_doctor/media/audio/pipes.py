"""Work out what an entry of wav.scp gives, following its pipe without running it."""

from collections.abc import Callable

import numpy as np

from kaldi_doctor.media.audio import decoders
from kaldi_doctor.media.audio.containers import describe_file
from kaldi_doctor.media.audio.decoders import Load
from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.audio.sox import sox
from kaldi_doctor.media.entries import split_offset
from kaldi_doctor.media.faults import Fault, Unusable, not_understood
from kaldi_doctor.media.shell import Programs, Stage, stages

Model = Callable[[list[str], Load], Sound]

_DEEPEST_NESTING = 8
_REVERBERATE_IDLE = frozenset(
    "snrs start-times normalize-output volume rir-channel noise-channel input-wave-channel print-args verbose".split()  # noqa: SIM905
)


def require_audio(sound: Sound) -> Sound:
    if not sound.container:
        raise Unusable(Fault.DAMAGED, "it does not start like WAV or any other known audio", sound.source)
    if sound.samples == 0:
        raise Unusable(Fault.EMPTY, "a header and no samples", sound.source)
    return sound


class PipeReader:
    """Remembers the programs and the noise files that the entries of one shard share."""

    def __init__(self) -> None:
        self._programs = Programs()
        self._extras: dict[str, Sound] = {}

    def describe(self, command: str, depth: int = 0) -> Sound:
        """The output of a command, given without its final bar. A missing program is the sound's `damage`."""
        pipeline = stages(command)
        missing = self._programs.first_missing(pipeline)
        try:
            sound = self._follow(pipeline, depth)
        except Unusable as stop:
            if missing and stop.fault == Fault.UNCHECKED:
                raise Unusable(Fault.NO_PROGRAM, missing, stop.source) from None
            raise
        return sound._replace(damage=Fault.NO_PROGRAM, detail=missing) if missing and not sound.damage else sound

    def _follow(self, pipeline: list[Stage], depth: int) -> Sound:
        piped: Sound | None = None

        def load(name: str) -> Sound:
            nonlocal piped
            if name not in ("-", "/dev/stdin"):
                piped = describe_file(name)
            elif stage.stdin is not None:
                piped = describe_file(stage.stdin)
            if piped is None:
                raise not_understood("a command that reads standard input")
            return piped

        for stage in pipeline:
            program, arguments = stage.words[0].rpartition("/")[2], stage.words[1:]
            try:
                if program in ("wav-copy", "wav-reverberate"):
                    piped = self._kaldi_program(program, arguments, load, depth)
                elif program in _MODELS:
                    piped = _MODELS[program](arguments, load)
                else:
                    raise not_understood(program)
            except Unusable as stop:
                stop.source = stop.source or (piped.source if piped else "")
                raise
        assert piped is not None
        return piped

    def _input_of_kaldi_program(self, name: str, load: Load, depth: int) -> Sound:
        if depth > _DEEPEST_NESTING or name.startswith(("ark:", "scp:", "ark,", "scp,")):
            raise not_understood("a Kaldi program reading a table")
        if name.endswith("|"):
            sound = self.describe(name[:-1], depth + 1)
        else:
            sound = load(name) if name == "-" else describe_file(*split_offset(name))
        if difference := require_audio(sound).format.unlike_plain_wav:
            raise Unusable(Fault.FORMAT, difference, sound.source)
        return sound._replace(open_ended=False).decoded()

    def _kaldi_program(self, program: str, arguments: list[str], load: Load, depth: int) -> Sound:
        pairs = (word[2:].partition("=") for word in arguments if word.startswith("--"))
        options = {name.replace("_", "-"): value for name, _, value in pairs if name not in _REVERBERATE_IDLE}
        files = [word for word in arguments if not word.startswith("--")]
        if len(files) != 2 or files[1] != "-":
            raise not_understood(f"{program} with an unusual output")
        sound = self._input_of_kaldi_program(files[0], load, depth)
        if program == "wav-reverberate":
            sound = self._reverberated(sound, options, load, depth)
        if options:
            raise not_understood(f"{program} --{next(iter(options))}")
        return sound

    def _reverberated(self, sound: Sound, options: dict[str, str], load: Load, depth: int) -> Sound:
        """Takes the options that it understands out of `options`."""
        response, noises = options.pop("impulse-response", ""), options.pop("additive-signals", "").split(",")
        for name in filter(None, (response, *noises)):
            if name not in self._extras:
                self._extras[name] = self._input_of_kaldi_program(name, load, depth)
        samples, shifts = sound.samples, options.pop("shift-output", "true").lower() in ("true", "t", "1", "")
        try:
            seconds = float(options.pop("duration", 0))
        except ValueError:
            raise not_understood("wav-reverberate with an unusual duration") from None
        if seconds > 0:
            samples = int(np.float32(sound.rate) * np.float32(seconds)) if sound.rate and seconds < 1e6 else -1
        elif not shifts:
            tail = self._extras[response].samples if response else 0
            samples = samples + tail - 1 if min(samples, tail) >= 0 else -1
        return sound._replace(channels=1, samples=samples)


_MODELS: dict[str, Model] = {
    "sox": sox,
    "cat": decoders.cat,
    "flac": decoders.flac,
    "ffmpeg": decoders.ffmpeg,
    "sph2pipe": decoders.sph2pipe,
}
