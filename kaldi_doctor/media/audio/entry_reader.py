"""Read the entries of wav.scp one at a time, whatever they are."""

import os
import re
import shutil

import numpy as np

from kaldi_doctor.media.audio.containers import describe_file, describe_packed, opened_part
from kaldi_doctor.media.audio.decoding import is_length_guessed, marked_if_cut, with_length
from kaldi_doctor.media.audio.formats import AudioFormat, Holder, format_text
from kaldi_doctor.media.audio.levels import Heard
from kaldi_doctor.media.audio.pipes import PipeReader, require_audio
from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.files import MediaFile, overlapped
from kaldi_doctor.media.readings import AudioReadings, Shard, sparse_column, unheard
from kaldi_doctor.tables.column import Column

Row = tuple[str, str, bytes, int, int, int, int, Heard]
"""The detail, source and format, then the fault and the numbers of `AudioReadings`."""
_Entry = tuple[str, int, bool]
"""The target, its offset, and whether Kaldi refuses it."""

_NOT_HEARD = Heard()
_MOST_COLUMNS = 1024
_LOOKS_LIKE_COMMAND = re.compile(r"\S+ (.* )?(-|--?[A-Za-z]\S*)( .*)?")
_SETTLED_WITHOUT_RUNNING = (Fault.MISSING, Fault.NO_PROGRAM)


def read_one_by_one(shard: Shard) -> AudioReadings:
    entries = shard.entries
    work = list(zip(entries.targets, entries.offsets.tolist(), (entries.refused | entries.ranged).tolist()))
    rows = _EntryReader(shard).read_all(work)
    details, sources, formats, *numbers, heard = zip(*rows)
    fault, rate, channels, samples = (np.array(values, np.int64) for values in numbers)
    levels = np.array(heard, np.int64).T if shard.full else unheard(len(rows))
    told = [row for row, detail in enumerate(details) if detail]
    detail = sparse_column(len(rows), told, Column.of(details[row] for row in told))
    return AudioReadings(
        fault.astype(np.uint8), detail, Column.of(sources), _column_of(formats), rate, channels, samples, *levels
    )


class _EntryReader:
    def __init__(self, shard: Shard) -> None:
        self._full = shard.full
        self._time_limit = shard.time_limit
        self._plain_names = shard.plain_names
        self._pipes = PipeReader()

    def read_all(self, work: list[_Entry]) -> list[Row]:
        if self._full:
            # Commands run one at a time, so that a signal finds each in the thread that can end it.
            return list(map(self._read, work))
        commands = [target[:-1] for target, _, refused in work if target.endswith("|") and not refused]
        if len(commands) > 1 and not self._plain_names:
            self._pipes.read_ahead(commands)
        return overlapped(self._read, work)

    def _read(self, entry: _Entry) -> Row:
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
            return stop.detail, stop.source, format_text(AudioFormat()), stop.fault, 0, 0, -1, _NOT_HEARD

    def _file(self, path: str, offset: int) -> Row:
        try:
            return _row(*self._read_file(path, offset))
        except Unusable as stop:
            if stop.fault != Fault.MISSING or self._plain_names or offset >= 0:
                raise
            if is_command(path):
                raise Unusable(Fault.NO_FINAL_BAR) from None
            if not 1 < len(columns := path.split()) <= _MOST_COLUMNS or not any(map(os.path.isfile, columns)):
                raise
        return self._columns(columns)

    def _read_file(self, path: str, offset: int) -> tuple[Sound, Holder, Heard]:
        holder: Holder = "file" if offset < 0 else "archive"
        try:
            sound, start = describe_file(path, offset), max(offset, 0)
        except Unusable as stop:
            if stop.fault != Fault.PACKED:
                raise
            holder, (sound, start) = "packed", describe_packed(path, offset)
        if require_audio(sound).samples < 0 and holder != "archive" and sound.format.suits_libsndfile:
            with MediaFile(path), opened_part(path, start, sound.size) as stream:
                sound = with_length(sound, stream)
        elif is_length_guessed(sound) and not sound.damage:
            with MediaFile(path), opened_part(path, start, sound.size) as stream:
                sound = marked_if_cut(sound, stream)
        if not self._full or sound.samples == 0 or (holder == "archive" and sound.format.unlike_plain_wav):
            return sound, holder, _NOT_HEARD
        from kaldi_doctor.media.audio.samples import hear_file

        sound, levels = hear_file(sound, start, self._time_limit)
        return sound, holder, levels.summary() if levels else _NOT_HEARD

    def _columns(self, paths: list[str]) -> Row:
        """The first file stands for all, as the first channel does."""
        sounds, _, levels = zip(*(self._read_file(path, -1) for path in paths))
        first, channels = sounds[0], sum(require_audio(sound).channels for sound in sounds)
        if damaged := next((sound for sound in sounds if sound.damage), None):
            return _row(damaged._replace(channels=channels), "columns")
        if odd := next((each for each in sounds if (each.rate, each.samples) != (first.rate, first.samples)), None):
            detail = f"{odd.samples:,} samples at {odd.rate} Hz, but the first has {first.samples:,} at {first.rate} Hz"
            raise Unusable(Fault.COLUMNS_DIFFER, detail, odd.source)
        return _row(first._replace(channels=channels), "columns", levels[0])

    def _pipe(self, command: str) -> Row:
        if not self._full:
            return _row(_marked_if_unknown(self._pipes.describe(command)), "pipe")
        from kaldi_doctor.media.audio.samples import run_pipe

        try:
            expected = self._pipes.describe(command)
        except Unusable as stop:
            expected = Sound("WAV", source=stop.source, damage=stop.fault, detail=stop.detail)
        if expected.damage in _SETTLED_WITHOUT_RUNNING:
            return _row(expected, "pipe")
        try:
            sound, levels = run_pipe(command, self._time_limit)
        except Unusable as stop:
            if stop.fault == Fault.PIPE_FAILED and expected.damage not in (Fault.NONE, Fault.UNCHECKED):
                raise Unusable(expected.damage, expected.detail, expected.source) from None
            if stop.fault == Fault.DAMAGED and expected.container not in ("", "WAV") and not expected.damage:
                return _row(expected, "pipe")  # a rare format, which only a whole file shows
            stop.source = expected.source
            raise
        if not levels and sound.samples < 0 and expected.container == sound.container:
            sound = sound._replace(rate=expected.rate, channels=expected.channels, samples=expected.samples)
        if expected.is_streamed and sound.container == "WAV" and sound.damage == Fault.CUT_SHORT:
            sound = sound._replace(damage=Fault.NONE, detail="", is_streamed=True)  # its header means nothing
        # sox passes a damaged file on under a header that no longer shows it.
        if not sound.damage and expected.damage in (Fault.CUT_SHORT, Fault.UNDERSTATED):
            sound = sound._replace(damage=expected.damage, detail=expected.detail)
        return _row(sound._replace(source=expected.source), "pipe", levels.summary() if levels else _NOT_HEARD)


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


def _row(sound: Sound, holder: Holder, heard: Heard = _NOT_HEARD) -> Row:
    require_audio(sound)
    lacks_length = (sound.open_ended or sound.is_streamed) and sound.container == "WAV"
    stored = AudioFormat(sound.container, sound.encoding, sound.bits, sound.quirk, holder, lacks_length)
    return (
        sound.detail,
        sound.source,
        format_text(stored),
        sound.damage,
        sound.rate,
        sound.channels,
        min(sound.samples, 1 << 60),
        heard,
    )


def _column_of(formats: tuple[bytes, ...]) -> Column:
    """Few of the formats differ, so each is stored once."""
    places = {text: place for place, text in enumerate(dict.fromkeys(formats))}
    return Column.of(places).take(np.array([places[text] for text in formats]))
