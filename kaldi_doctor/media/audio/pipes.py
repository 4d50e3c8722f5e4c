"""Work out what an entry of wav.scp gives, following its pipe without running it.

A model takes the words of one command. It gives the output, raises `sure_to_fail`, or raises `not_understood`. It
accepts only the options and values that it knows, so whatever it lets through is known to work.
"""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache

from kaldi_doctor.media.audio import decoders
from kaldi_doctor.media.audio.containers import describe_file
from kaldi_doctor.media.audio.ffmpeg import ffmpeg
from kaldi_doctor.media.audio.kaldi_programs import Inputs, wav_copy, wav_reverberate
from kaldi_doctor.media.audio.sound import Load, Sound, WritesFile
from kaldi_doctor.media.audio.sox import sox
from kaldi_doctor.media.entries import split_offset
from kaldi_doctor.media.faults import Fault, Unusable, not_understood
from kaldi_doctor.media.files import overlapped
from kaldi_doctor.media.shell import Programs, Stage, stages

_MODELS: dict[str, Callable[[list[str], Load], Sound]] = {
    "sox": sox,
    "cat": decoders.cat,
    "flac": decoders.flac,
    "ffmpeg": ffmpeg,
    "sph2pipe": decoders.sph2pipe,
}
_KALDI_MODELS = {"wav-copy": wav_copy, "wav-reverberate": wav_reverberate}
_DEEPEST_NESTING = 8
_REMEMBERED = 1 << 16


def require_audio(sound: Sound) -> Sound:
    if not sound.container:
        raise Unusable(Fault.DAMAGED, "it does not start like WAV or any other known audio", sound.source)
    if sound.samples == 0:
        raise Unusable(Fault.EMPTY, "a header and no samples", sound.source)
    return sound


class PipeReader:
    """Remembers the programs and the files that the entries of one shard share."""

    def __init__(self, programs: Programs | None = None) -> None:
        self.files: list[str] = []
        """All that the commands so far would read, and below, the programs that they would run."""
        self.programs: dict[str, None] = {}
        self._programs = programs or Programs()
        self._file = lru_cache(_REMEMBERED)(self._describe_file)
        self._extra = lru_cache(_REMEMBERED)(self._wav)

    def describe(self, command: str) -> Sound:
        """The output of a command, given without its final bar. A missing program or a doubt is its `damage`."""
        sound = self._output(command, 0)
        if sound.doubt and not sound.damage:
            return sound._replace(damage=Fault.UNCHECKED, detail=sound.doubt)
        return sound

    def read_ahead(self, commands: Sequence[str]) -> None:
        """Describe the files that the commands seem to read: the words with the suffix of the first one's file.

        System calls slow down the code that runs between them, so it pays to make them all first.
        """
        try:
            first = self.describe(commands[0]).source
        except Unusable:
            return
        if (suffix := os.path.splitext(first)[1]) and first in commands[0].split():
            words = (word for word in " ".join(commands).split() if word.endswith(suffix) and word[0] != "-")
            overlapped(self._try_file, list(dict.fromkeys(words))[:_REMEMBERED])

    def _try_file(self, path: str) -> Sound | None:
        try:
            return self._file(path, -1)
        except Unusable:
            return None  # it is reported when a command turns out to read it

    def _describe_file(self, path: str, offset: int) -> Sound:
        self.files.append(path)
        return describe_file(path, offset)

    def _output(self, command: str, depth: int) -> Sound:
        pipeline = stages(command)
        missing = self._programs.first_missing(pipeline)
        try:
            sound = self._follow(pipeline, depth)
        except Unusable as stop:
            if missing and stop.fault == Fault.UNCHECKED:
                raise Unusable(Fault.NO_PROGRAM, missing, stop.source) from None
            raise
        if sound.damage:
            return sound
        if missing:
            return sound._replace(damage=Fault.NO_PROGRAM, detail=missing)
        for _, _, logs in pipeline:
            if logs and not all(map(_can_be_written, logs)):
                raise not_understood("a redirection to a file that cannot be written")
        return sound

    def _follow(self, pipeline: Sequence[Stage], depth: int) -> Sound:
        piped: Sound | None = None
        had_samples = False

        def load(name: str) -> Sound:
            nonlocal piped, had_samples
            if name != "-" and name != "/dev/stdin":
                piped = self._file(name, -1)
            elif stdin is not None:
                piped = self._file(stdin, -1)
            if piped is None:
                raise not_understood("a command that reads standard input")
            had_samples |= piped.samples > 0
            return piped

        for place, (words, stdin, _) in enumerate(pipeline):  # noqa: B007
            program, self.programs[words[0]] = words[0].rpartition("/")[2], None
            try:
                if program in _MODELS:
                    piped = _MODELS[program](words, load)
                elif program in _KALDI_MODELS:
                    piped = _KALDI_MODELS[program](words, self._inputs(load, depth))
                else:
                    raise not_understood(program)
            except Unusable as stop:
                stop.source = stop.source or (piped.source if piped else "")
                later_words = (word for later, source, _ in pipeline[place + 1 :] for word in (*later, source or ""))
                if isinstance(stop, WritesFile) and any(stop.path in word for word in later_words):
                    raise not_understood("a file that one program writes while the next reads it") from None
                raise
        assert piped is not None
        if had_samples and not piped.samples and not piped.damage:
            raise Unusable(Fault.EMPTY, "the file has samples, but the pipe cuts all of them away", piped.source)
        return piped

    def _inputs(self, load: Load, depth: int) -> Inputs:
        def main(name: str) -> Sound:
            return _as_kaldi_reads(load(name)) if name == "-" else self._wav(name, depth)

        return Inputs(main, lambda name: self._extra(name, depth))

    def _wav(self, name: str, depth: int) -> Sound:
        """What a Kaldi program gets from a file, an offset or a pipe of its own."""
        if depth > _DEEPEST_NESTING or name.startswith(("ark:", "scp:", "ark,", "scp,")) or name in ("", "-"):
            raise not_understood("a Kaldi program with an unusual input")
        is_pipe = name.endswith("|")
        return _as_kaldi_reads(self._output(name[:-1], depth + 1) if is_pipe else self._file(*split_offset(name)))


def _can_be_written(path: str) -> bool:
    if os.path.exists(path):
        return os.access(path, os.W_OK) and not os.path.isdir(path)
    return os.access(os.path.join(os.path.dirname(path), "."), os.W_OK)


def _as_kaldi_reads(sound: Sound) -> Sound:
    if difference := require_audio(sound).format.unlike_plain_wav:
        raise Unusable(Fault.FORMAT, difference, sound.source)
    return sound
