"""What a repair does about each kind of fault. It goes by the rule and the facts, and never by a severity."""

from enum import Enum

from kaldi_doctor.checks.content import characters, transcripts
from kaldi_doctor.checks.damage import lines
from kaldi_doctor.checks.media import audio, features, matrices, measures, segments, stale_caches, unopened
from kaldi_doctor.checks.tables import coverage, entries, layout, order, segment_times, values
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.profiles.profile import Profile
from kaldi_doctor.tables.schema import KNOWN


class Remedy(Enum):
    MEND = "rewrite the line, which loses nothing"
    DROP = "drop the utterance if the fault is in an essential table and cannot be mended"
    REFUSE = "write nothing"
    LEAVE = "leave it, as a fault of this machine or the config, or one that its owner can mend with nothing lost"


_REMEDIES = {
    Remedy.MEND: (
        *layout.DETECTOR.rules,
        stale_caches.UTT2DUR_STALE,
        stale_caches.UTT2NUM_FRAMES_STALE,
        stale_caches.RECO2DUR_STALE,
        *measures.DETECTOR.rules,
        characters.ODD_SPACE,
        *(lines.HEADER_ROW, lines.LINES_GLUED, lines.LINE_WRAPPED),
        entries.ENTRY_TILDE,
        values.BAD_VALUE,
        segment_times.DECIMAL_COMMA,
        segment_times.OPEN_END,
        segments.SEGMENT_OVERRUN,
    ),
    Remedy.DROP: (
        *(coverage.IDS_MISSING, order.CONFLICTING_LINES, values.ID_WITHOUT_VALUE, values.FIELD_COUNT),
        *(segment_times.BAD_TIME, segment_times.NEGATIVE_START, segment_times.BACKWARDS, segment_times.TOO_SHORT),
        *(entries.RANGE_MALFORMED, unopened.FILE_MISSING, unopened.PIPE_FAILS),
        *(audio.AUDIO_EMPTY, audio.AUDIO_DAMAGED, audio.AUDIO_CUT_SHORT, audio.AUDIO_TOO_SHORT),
        *(segments.SEGMENT_PAST_END, lines.LAST_LINE_CUT),
        *matrices.DETECTOR.rules,
        features.FEATURE_DIMS,
    ),
    Remedy.REFUSE: (transcripts.TEXT_HOLDS_PATHS,),
}
_BY_CODE = {rule.code: remedy for remedy, rules in _REMEDIES.items() for rule in rules}


def remedy_for(fault: Rule | Finding, profile: Profile) -> Remedy:
    """Order, repeats and unused lines need no entry: they go whenever a repair writes the lines that it keeps."""
    if isinstance(fault, Finding) and fault.circumstance == "ambiguous":
        return Remedy.REFUSE if profile.stops_when_ambiguous else Remedy.LEAVE
    return Remedy.LEAVE if fault.code in profile.unrepaired else _BY_CODE.get(fault.code, Remedy.LEAVE)


def costs_its_utterances(finding: Finding, profile: Profile) -> bool:
    """A knock-on shares the fate of its cause, and audio may be lost once its features have been made."""
    is_essential = finding.table in KNOWN and KNOWN[finding.table].role == "essential" and profile.uses(finding.table)
    is_own_fault = not finding.caused_by and finding.circumstance != "has-features"
    return is_essential and is_own_fault and remedy_for(finding, profile) is Remedy.DROP
