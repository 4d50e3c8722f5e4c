"""Every rule of one directory, as deep as the level allows."""

from collections.abc import Iterator

from kaldi_doctor.checks.detectors import TableFindings, check_tables
from kaldi_doctor.checks.tables.entries import check_entries
from kaldi_doctor.checks.tables.unfinished import check_unfinished
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.profiles.check_options import CheckOptions


def check_directory(measured: Measurements, options: CheckOptions) -> list[Finding]:
    return [*check_unfinished(measured.data.path), *check_content(measured, options)]


def check_content(measured: Measurements, options: CheckOptions) -> Iterator[Finding]:
    tables = check_tables(measured.data, options)
    yield from tables.findings
    if not tables.audio_is_words:
        yield from check_entries(measured.data)
        if measured.settings.level != "tables" and len(measured.data.utterances):
            yield from _check_media(measured, options, tables)


def _check_media(measured: Measurements, options: CheckOptions, tables: TableFindings) -> Iterator[Finding]:
    from kaldi_doctor.checks.content.transcript_length import check_room_for_words
    from kaldi_doctor.checks.media.audio import check_audio
    from kaldi_doctor.checks.media.features import check_features
    from kaldi_doctor.checks.media.stale_caches import check_caches

    yield from check_audio(measured)
    yield from check_features(measured)
    yield from check_caches(measured)
    if tables.fewest_frames is not None:
        yield from check_room_for_words(measured, tables.fewest_frames, options)
