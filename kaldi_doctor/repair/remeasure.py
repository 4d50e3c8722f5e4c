"""utt2dur, utt2num_frames and reco2dur: measured again where they are wrong. Only the stand-in drops for them."""

import numpy as np

from kaldi_doctor.checks.content import characters, transcripts
from kaldi_doctor.checks.media import stale_caches
from kaldi_doctor.checks.media.matrices import MATRIX_EMPTY
from kaldi_doctor.checks.tables import entries
from kaldi_doctor.checks.tables.coverage import IDS_MISSING
from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.lengths.cache_values import cache_values
from kaldi_doctor.lengths.counts import cached_frames, feature_frames
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.repair.draft import Draft
from kaldi_doctor.repair.losses import Drops, named_ids, named_utterances, utterances_of
from kaldi_doctor.repair.remedies import Remedy, remedy_for
from kaldi_doctor.repair.side_tables import kept_ids, without_good_line
from kaldi_doctor.tables.arrays import Flags, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.schema import KNOWN

_CACHES = ("utt2num_frames", "utt2dur", "reco2dur")
"""In this order, since each may be worked out from the one before."""
_NEEDED_IF_PRESENT = ("cmvn.scp", "vad.scp", "reco2dur", "reco2file_and_channel", "spk2gender", "spk2warp", "utt2warp")
_STOPPING = {rule.code for rule in (characters.NON_PRINTABLE, transcripts.RESERVED_WORD, entries.ENTRY_TILDE)}
"""The faults of a line that stop Kaldi's validator, and that no repair mends."""
REMEASURED = "stale or invalid, so measured again"


def drop_unmeasurable(drops: Drops, draft: Draft) -> None:
    """The utterances with empty features. For the stand-in, also those that a cache lacks and that are of no use."""
    data = draft.data
    if data.get("utt2num_frames") and (is_zero := data.numbers("utt2num_frames") == 0).any():
        frames = feature_frames(draft.measure(with_media=True))
        drops.drop(is_zero & (frames == 0), f"{MATRIX_EMPTY.code} in feats.scp")
    for name in _CACHES[:2] if draft.profile.keeps_every_table else ():
        if data.get(name) and (gaps := without_good_line(draft, name) & ~draft.profile.tolerated_ids(data, name)).any():
            unusable = gaps & (_unmeasurable(draft, name) | _otherwise_faulty(draft))
            if (drops.kept & ~unusable).any():
                drops.drop(unusable, f"no usable line in {name}")


def _unmeasurable(draft: Draft, name: str) -> Flags:
    wrong = without_good_line(draft, name)
    return wrong & ~_remeasured(draft, name, wrong)[1] if wrong.any() else wrong


def _otherwise_faulty(draft: Draft) -> Flags:
    """The utterances that would stop the recipe or cost it a table. Kaldi's script drops them with the cache's gap."""
    data = draft.data
    frames = feature_frames(draft.measure(with_media=True))
    faulty = np.zeros(len(data.utterances), bool) if frames is None else frames <= 0
    for name in filter(data.get, _NEEDED_IF_PRESENT):
        lacking = _unmeasurable(draft, name) if name in _CACHES else without_good_line(draft, name)
        faulty |= utterances_of(data, KNOWN[name].space, lacking)
    for finding in draft.detect(characters.DETECTOR, transcripts.DETECTOR, entries.DETECTOR):
        if finding.code in _STOPPING:
            faulty |= named_utterances(data, finding)
    return faulty


def rebuild_caches(draft: Draft, kept: Flags, retimed: Flags) -> None:
    data = draft.data
    findings = draft.detect(stale_caches.DETECTOR)
    stale = {finding.table: finding for finding in findings if remedy_for(finding, draft.profile) is Remedy.MEND}
    for name in [name for name in _CACHES if name in data.names and not draft.is_out_of_reach(name)]:
        space = KNOWN[name].space
        wrong = without_good_line(draft, name)
        if name in stale:
            wrong |= named_ids(data, stale[name])
        if name == "utt2dur":
            wrong |= retimed
        if not (wanted := wrong & kept_ids(data, space, kept)).any():
            continue
        values, is_known = _remeasured(draft, name, wrong)
        if lost := data.ids(space).take(wanted & ~is_known & ~draft.profile.tolerated_ids(data, name)):
            draft.put_aside(name, f"{counted(len(lost), space)} could not be measured here: {listed(lost)}")
        else:
            write_values(draft, name, data.ids(space), values, wanted & is_known)


def _remeasured(draft: Draft, name: str, wrong: Flags) -> tuple[Column, Flags]:
    """The value for each id, and whether it can be trusted."""
    measured = draft.measure(with_media=name != "utt2dur" or not draft.data.segmented)
    values = cache_values(measured, name)
    is_known = values.numbers() > 0
    return values, is_known & _counted_reliably(measured, wrong) if name == "utt2num_frames" else is_known


def _counted_reliably(measured: Measurements, wrong: Flags) -> Flags:
    """Frames counted from audio depend on the config, so they count only if they agree with the right lines."""
    counts, nowhere = measured.counts, np.zeros(len(wrong), bool)
    cached = cached_frames(measured.data)
    agrees = cached is not None and (~wrong).any() and (cached == counts.frames)[~wrong].mean() > 0.9
    from_audio = counts.sources.get("audio", nowhere) if agrees or measured.settings.feat_config else nowhere
    return counts.sources.get("features", nowhere) | from_audio


def write_values(draft: Draft, name: str, ids: Column, values: Column, wrong: Flags) -> None:
    alignment = draft.data.alignment(name)
    if table := draft.data.get(name):
        rows = np.flatnonzero(picked(wrong, alignment.places, False))
        draft.rewrite_values(table, rows, values.take(alignment.places[rows]), REMEASURED)
    absent = wrong & (alignment.rows < 0)
    draft.append(name, ids.take(absent), values.take(absent), IDS_MISSING.code)
