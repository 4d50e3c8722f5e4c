"""Audio in a format or an archive that the toolkit does not read."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.media.scp_table import SKIPPED, ScpTable
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.media.audio.formats import parse_format
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import AudioReadings

CONVERT = "kaldi-doctor fix DIR --level headers --convert-audio"

AUDIO_PACKED = Rule(
    "audio-packed",
    "error",
    "An entry points into one of kaldiio's audio archives, such as ESPnet's flac.ark. Only an ESPnet dump may.",
    effect=SKIPPED,
    advice="point wav.scp at the original files",
)
AUDIO_FORMAT = Rule(
    "audio-format",
    "error",
    "Audio is in a form that the toolkit does not read. Kaldi reads only 16-bit PCM WAV with a regular header.",
    effect=SKIPPED,
    advice=CONVERT,
)
AUDIO_NEEDS_FFMPEG = Rule(
    "audio-needs-ffmpeg",
    "warning",
    "Audio is in a format such as MP4 or WebM, which libsndfile does not decode.",
    effect="the toolkit loads it only if it was installed with FFmpeg, which was not checked",
    advice="load one of the files with the toolkit, or convert them to FLAC",
)

_BY_HAND = {"pipe": "make each pipe write WAV", "archive": "write the archive again from 16-bit WAV"}


def check_formats(scp: ScpTable, audio: AudioReadings) -> Iterator[Finding]:
    def format_of(row: int) -> str:
        if audio.fault[row] == Fault.FORMAT:
            return f"a Kaldi program in its pipe reads {audio.detail[row]} from {scp.name(row)}"
        return f"{scp.holder(row)} {scp.measured.profile.objection_to(parse_format(audio.format[row]))}"

    refused, profile = scp.measured.refused_formats, scp.measured.profile
    formats, places = audio.formats()
    is_unmeasured = (audio.samples < 0) | ((audio.swing < 0) & (scp.measured.settings.level == "full"))
    packed = scp.having(Fault.PACKED) | (refused & np.array([each.holder == "packed" for each in formats])[places])
    yield from scp.report_unusable(AUDIO_PACKED, packed, "in an audio archive of kaldiio", scp.name, unchecked="")
    if len(rows := np.flatnonzero(refused & ~packed)):
        is_convertible = np.array([each.is_convertible for each in formats])[places[rows]].any()
        by_hand = _BY_HAND.get(formats[places[rows[0]]].holder, "write each as one file with a header")
        if audio.fault[rows[0]] == Fault.FORMAT:
            by_hand = 'in place of that file, give the program a pipe that decodes it, such as "flac -cds a.flac |"'
        yield from scp.report_unusable(
            AUDIO_FORMAT,
            refused & ~packed,
            f"not in {profile.accepted_audio}",
            format_of,
            hint=conversion_hint(scp, "convert them") if is_convertible else by_hand,
            unchecked="what only decoding that audio would show" if is_unmeasured[rows].any() else "",
        )
    is_rare = ~np.array([each.suits_libsndfile for each in formats])[places]
    if (rare := (is_rare | is_unmeasured) & ~refused & scp.having(Fault.NONE)).any():
        what, hint = "in a rare format", Hint(AUDIO_NEEDS_FFMPEG.advice)
        if is_unmeasured[rare].any():
            what += ", and not measured"
            if scp.measured.settings.level != "full":
                measure = doctor_command(scp.measured, "check", at_least="full")
                hint = Hint(f"{hint.text}; to measure them with ffmpeg", measure)

        def container_of(row: int) -> str:
            stored = formats[places[row]]
            return f"{scp.name(row)} has {stored.container} data" + (f" with {stored.quirk}" if stored.quirk else "")

        yield from scp.report(AUDIO_NEEDS_FFMPEG, rare, what, container_of, hint=hint)


def conversion_hint(scp: ScpTable, how: str) -> Hint:
    if scp.measured.profile.takes_pipes:
        return scp.fix_hint(f"{how} in a pipe", "--convert-audio")
    return Hint(f"{how}, and point wav.scp at the new files")
