"""Audio in any format but 16-bit WAV, through libsndfile."""

from typing import BinaryIO

from kaldi_doctor.media.audio.containers import for_libsndfile
from kaldi_doctor.media.audio.formats import CUT_BY_LIBSNDFILE, REFUSED_BY_LIBSNDFILE
from kaldi_doctor.media.audio.levels import Levels
from kaldi_doctor.media.audio.sound import Sound
from kaldi_doctor.media.faults import Fault

_BLOCK = 1 << 19
_UNKNOWN_LENGTH = 1 << 40
"""libsndfile gives the largest integer for a stream that states no length."""


def with_length(sound: Sound, stream: BinaryIO) -> Sound:
    """As libsndfile states it, which is what the Python toolkits go by."""
    import soundfile

    try:
        with soundfile.SoundFile(for_libsndfile(stream)) as opened:
            samples = opened.frames if opened.frames < _UNKNOWN_LENGTH else -1
            return sound._replace(rate=opened.samplerate, channels=opened.channels, samples=samples)
    except soundfile.SoundFileError:
        return sound._replace(quirk=REFUSED_BY_LIBSNDFILE)


def is_length_guessed(sound: Sound) -> bool:
    """libsndfile guesses the length of such an MP3 from its start, and never decodes beyond that.

    Its bit rate varies and it has no Xing header, or it was joined from files of which the first has one.
    """
    if sound.container != "MP3" or not sound.coding or sound.coding.is_declared:
        return False
    return bool(sound.doubt) or not sound.coding.is_constant


def marked_if_cut(sound: Sound, stream: BinaryIO) -> Sound:
    is_cut = 0 <= with_length(sound, stream).samples < sound.samples - _slack(sound)
    return sound._replace(quirk=CUT_BY_LIBSNDFILE) if is_cut else sound


def _slack(sound: Sound) -> int:
    """A lossy decoder adds or trims up to a few frames."""
    return 0 if sound.bits else sound.rate // 5


def decoded(sound: Sound, stream: BinaryIO) -> tuple[Sound, Levels | None]:
    """The sound with the samples that really come out. There are no levels if libsndfile cannot open it."""
    import soundfile

    try:
        opened = soundfile.SoundFile(for_libsndfile(stream))
    except soundfile.SoundFileError:
        return sound._replace(quirk=REFUSED_BY_LIBSNDFILE), None
    levels, complaint = Levels(opened.samplerate), ""
    with opened:
        # Asked for floats, libsndfile scales every depth alike. Asked for integers, it would not scale a float file.
        kind = "int16" if opened.subtype == "PCM_16" else "float32"
        # The soundfile package seeks after each read, which fails at the end of a stream of unknown length.
        opened.seekable = lambda: False
        try:
            while len(block := opened.read(max(_BLOCK // opened.channels, 1), kind, always_2d=True)):
                levels.add(block)
        except soundfile.LibsndfileError as error:
            complaint = error.error_string.removeprefix("Error : ").rstrip(".")
        sound = sound._replace(rate=opened.samplerate, channels=opened.channels)
    return _held_against(sound, levels, complaint), levels


def _held_against(sound: Sound, levels: Levels, complaint: str) -> Sound:
    declared = sound.samples
    sound = sound._replace(samples=levels.samples or (-1 if complaint or declared > _slack(sound) else 0))
    if sound.damage:
        return sound
    if complaint or levels.samples < declared - _slack(sound):
        of_all = f"the header declares {declared:,} samples, but " if declared >= 0 else ""
        ending = f"decoding stops early: {complaint}" if complaint else f"{levels.samples:,} can be decoded"
        return sound._replace(damage=Fault.CUT_SHORT, detail=of_all + ending)
    return sound if levels.is_finite else sound._replace(damage=Fault.NOT_FINITE)
