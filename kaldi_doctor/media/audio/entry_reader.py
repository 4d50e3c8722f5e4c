"""Read the entries of wav.scp one at a time, whatever they are."""

import re
import shutil

import numpy as np

from kaldi_doctor.media.audio.containers import describe_file
from kaldi_doctor.media.audio.formats import AudioFormat, format_text
from kaldi_doctor.media.audio.pipes import PipeReader, require_audio
from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.files import overlapped
from kaldi_doctor.media.readings import AudioReadings, Shard, sparse_column
from kaldi_doctor.tables.column import Column

Row = tuple[str, str, bytes, int, int, int, int, int, int, int]
"""The detail, source and format, then the fault and the numbers of `AudioReadings`."""

_NOT_HEARD = (-1, -1, -1)
_LOOKS_LIKE_COMMAND = re.compile(r"\S+ (.* )?(-|--?[A-Za-z]\S*)( .*)?")
_SETTLED_WITHOUT_RUNNING = (Fault.MISSING, Fault.NO_PROGRAM)


def read_one_by_one(shard: Shard) -> AudioReadings:
    entries, reader = shard.entries, _EntryReader(shard)
    work = list(zip(entries.targets, entries.offsets.tolist(), (entries.refused | entries.ranged).tolist()))
    # Commands run one at a time, so that a signal finds each in the thread that can end it.
    rows = list(map(reader.read, work)) if shard.full else overlapped(reader.read, work)
    details, sources, formats, *numbers = zip(*rows)
    fault, *others = (np.array(values, np.int64) for values in numbers)
    told = [row for row, detail in enumerate(details) if detail]
    detail = sparse_column(len(rows), told, Column.of(details[row] for row in told))
    return AudioReadings(fault.astype(np.uint8), detail, Column.of(sources), _column_of(formats), *others)


class _EntryReader:
    def __init__(self, shard: Shard) -> None:
        self._full = shard.full
        self._time_limit = shard.time_limit
        self._plain_names = shard.plain_names
        self._pipes = PipeReader()

    def read(self, entry: tuple[str, int, bool]) -> Row:
        target, offset, refused = entry
        try:
            if self._plain_names:
                return self._file(target, offset)
            if target.endswith("|") and not refused:
                return self._pipe(target[:-1])
            if refused or "|" in target or target.startswith("~"):
                raise Unusable(Fault.BAD_ENTRY)
            return self._file(target, offset)
        except Unusable as stop:
            return stop.detail, stop.source, format_text(AudioFormat()), stop.fault, 0, 0, -1, *_NOT_HEARD

    def _file(self, path: str, offset: int) -> Row:
        try:
            sound = describe_file(path, offset)
        except Unusable as stop:
            if stop.fault == Fault.MISSING and not self._plain_names and is_command(path):
                raise Unusable(Fault.NO_FINAL_BAR) from None
            raise
        if not self._full or sound.format.unlike_plain_wav or sound.samples <= 0:
            return _row(sound)
        from kaldi_doctor.media.audio.samples import file_levels

        return _row(sound, file_levels(sound, offset).summary())

    def _pipe(self, command: str) -> Row:
        if not self._full:
            return _row(_marked_if_unknown(self._pipes.describe(command)))
        from kaldi_doctor.media.audio.samples import run_pipe

        try:
            expected = self._pipes.describe(command)
        except Unusable as stop:
            expected = Sound("WAV", source=stop.source, damage=stop.fault, detail=stop.detail)
        if expected.damage in _SETTLED_WITHOUT_RUNNING:
            return _row(expected)
        try:
            sound, levels = run_pipe(command, self._time_limit)
        except Unusable as stop:
            if stop.fault == Fault.PIPE_FAILED and expected.damage not in (Fault.NONE, Fault.UNCHECKED):
                raise Unusable(expected.damage, expected.detail, expected.source) from None
            stop.source = expected.source
            raise
        if not levels and sound.samples < 0 and expected.container == sound.container:
            sound = sound._replace(rate=expected.rate, channels=expected.channels, samples=expected.samples)
        # sox passes a damaged file on under a header that no longer shows it.
        if not sound.damage and expected.damage in (Fault.CUT_SHORT, Fault.UNDERSTATED):
            sound = sound._replace(damage=expected.damage, detail=expected.detail)
        return _row(sound._replace(source=expected.source), levels.summary() if levels else _NOT_HEARD)


def is_command(name: str) -> bool:
    """Whether the name of a file that does not exist reads like a command."""
    if " " not in name:
        return False
    program = name.partition(" ")[0]
    return bool(shutil.which(program) or ("/" not in program and _LOOKS_LIKE_COMMAND.fullmatch(name[:1000])))


def _marked_if_unknown(sound: Sound) -> Sound:
    """Mark the output of a pipe as unchecked if its length or its depth could not be worked out."""
    if sound.damage or (sound.samples >= 0 and sound.bits):
        return sound
    return sound._replace(damage=Fault.UNCHECKED, detail=sound.detail or "the format that the pipe writes")


def _row(sound: Sound, heard: tuple[int, int, int] = _NOT_HEARD) -> Row:
    require_audio(sound)
    numbers = sound.damage, sound.rate, sound.channels, min(sound.samples, 1 << 60)
    return sound.detail, sound.source, format_text(sound.format), *numbers, *heard


def _column_of(formats: tuple[bytes, ...]) -> Column:
    """Few of the formats differ, so each is stored once."""
    places = {text: place for place, text in enumerate(dict.fromkeys(formats))}
    return Column.of(places).take(np.array([places[text] for text in formats]))
