"""The entry of wav.scp for each file: its path, or a pipe if the toolkit cannot use the file as it is."""

import shlex
import string
from typing import NamedTuple, NoReturn

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.importing.audio_suffixes import SOUNDS, suffixes_of
from kaldi_doctor.importing.column_edits import byte_set, holds_any, only_where
from kaldi_doctor.lengths.framing import KALDI_RATE
from kaldi_doctor.media.audio.convert import Converter
from kaldi_doctor.media.audio.formats import HEADERLESS
from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import AudioReadings
from kaldi_doctor.profiles.kaldi import KALDI
from kaldi_doctor.profiles.profile import Profile
from kaldi_doctor.tables.arrays import Flags, Ints, commonest
from kaldi_doctor.tables.column import Column, joined, with_rows

_SPECIAL_IN_SHELL = ~byte_set((string.ascii_letters + string.digits + "/._-+,=@%").encode() + bytes(range(0x80, 0x100)))
_WILDCARDS = byte_set(b"*?[{")


class AudioNeeds(NamedTuple):
    profile: Profile
    one_rate: bool
    """Whether all audio must have the same rate."""
    rate: int | None
    """The one that the user asks for."""


class WavEntries(NamedTuple):
    values: Column
    converted: Flags
    rate: int
    """What the pipes give."""


def entries_for(files: Column, readings: AudioReadings | None, needs: AudioNeeds) -> WavEntries:
    """`files` are absolute. Without readings, a file's suffix is believed."""
    if not needs.profile.takes_pipes:
        return WavEntries(files, np.zeros(len(files), bool), 0)
    is_special = holds_any(files, _SPECIAL_IN_SHELL)
    entries = _by_headers(files, readings, needs) if readings else _by_suffixes(files, is_special, needs)
    # Kaldi's speed perturbation puts a plain path into a command without quoting it.
    rows = np.flatnonzero(is_special & ~entries.converted & (needs.profile.name == KALDI.name))
    return entries._replace(values=with_rows(entries.values, rows, joined(b"cat ", _quoted(files.take(rows)), b" |")))


def _by_headers(files: Column, readings: AudioReadings, needs: AudioNeeds) -> WavEntries:
    formats, places = readings.formats()
    is_refused = np.array([bool(needs.profile.objection_to(each)) for each in formats])[places]
    rate = needs.rate or _usual_rate(readings.rate, is_refused)
    channels = readings.channels
    needs_mono = needs.profile.channels == "mono" or (
        needs.profile.channels == "alike" and len(np.unique(channels[channels > 0])) > 1
    )
    converted = is_refused | ((channels > 1) & needs_mono)
    converted |= (readings.rate != rate) & (needs.one_rate or bool(needs.rate))  # an unknown rate may be another
    converted &= readings.having(Fault.NONE, Fault.UNCHECKED)
    converted &= np.array([each.container != HEADERLESS for each in formats])[places]
    converter, rows = Converter(rate), np.flatnonzero(converted)

    def pipe_for(row: int, file: str) -> str:
        return converter.pipe_for(file, formats[places[row]], int(channels[row])) or _no_program(file)

    pipes = map(pipe_for, rows.tolist(), files.take(rows))
    return WavEntries(with_rows(files, rows, Column.of(pipes)), converted, rate)


def _usual_rate(rates: Ints, is_refused: Flags) -> int:
    """The commonest. Audio that needs a pipe anyway goes down to the rate that Kaldi's configs expect."""
    rates = np.where(is_refused & ((rates > KALDI_RATE) | (rates == 0)), KALDI_RATE, rates)
    rates = rates[rates > 0]
    return KALDI_RATE if 2 * np.count_nonzero(rates == KALDI_RATE) >= len(rates) else commonest(rates) or KALDI_RATE


def _by_suffixes(files: Column, is_special: Flags, needs: AudioNeeds) -> WavEntries:
    """Files of one kind differ only in the name, so each kind's pipe is made once."""
    rate = needs.rate or KALDI_RATE
    converter = Converter(rate)
    suffixes, kinds = suffixes_of(files).distinct()
    special = np.flatnonzero(is_special)
    kinds = kinds * 2
    kinds[special] += holds_any(files.take(special), _WILDCARDS)
    befores, afters = [""] * 2 * len(suffixes), [""] * 2 * len(suffixes)
    for kind in np.flatnonzero(np.bincount(kinds)):
        sound, name = SOUNDS.get(suffixes[kind // 2].lower(), Sound("unknown")), "/NAME*" if kind % 2 else "/NAME"
        if needs.profile.objection_to(sound.format) or needs.rate:
            if not (pipe := converter.pipe_for(name, sound.format, sound.channels)):
                _no_program(files[np.argmax(kinds == kind)])
            befores[kind], _, afters[kind] = pipe.partition(shlex.quote(name))
    before, after = Column.of(befores).take(kinds), Column.of(afters).take(kinds)
    if not (converted := before.lengths > 0).any():
        return WavEntries(files, converted, rate)
    return WavEntries(joined(before, _quoted(files, converted & is_special), after), converted, rate)


def _quoted(files: Column, where: Flags | None = None) -> Column:
    where = np.ones(len(files), bool) if where is None else where
    if not where.any():
        return files
    rows = np.flatnonzero(where & holds_any(files, byte_set(b"'")))
    files = with_rows(files, rows, Column.of(file.replace("'", "'\"'\"'") for file in files.take(rows)))
    return joined(only_where(where, b"'"), files, only_where(where, b"'"))


def _no_program(file: str) -> NoReturn:
    raise DoctorError(f"{quoted(file, 200)} needs converting, and no program on PATH can do that; install ffmpeg")
