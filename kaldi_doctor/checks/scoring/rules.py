"""The rules for scoring files. None of these faults stops training, and validate_data_dir.sh passes them all."""

from kaldi_doctor.core.rules import Rule

BAD_LINE = Rule(
    "scoring-bad-line",
    "error",
    "A line of trials, rttm, reco2num_spk, stm or ctm is not in the form that the scoring program reads.",
    effect="scoring stops, or misreads the line and reports a wrong figure",
    advice="correct the step that writes the file",
)
UNUSABLE = Rule(
    "scoring-file-unusable",
    "warning",
    "A scoring file is empty or unreadable, or trials lacks one of its two labels.",
    effect="nothing can be scored with it",
    advice="write it again, or remove it if this set is not scored",
)
OTHER_IDS = Rule(
    "scoring-other-ids",
    "warning",
    "No line of a scoring file names an id of the directory.",
    effect="nothing is scored, or everything counts as wrong",
    advice="spell the ids as the directory does, or remove the file if it was copied along from another set",
)
IDS_UNKNOWN = Rule(
    "scoring-ids-unknown",
    "warning",
    "Some lines of trials, rttm or stm name ids that the directory lacks.",
    effect="they are skipped or count as errors, so the score is wrong",
    advice="add the missing audio to the directory, or remove those lines",
)
RECORDING_MISSING = Rule(
    "scoring-recording-missing",
    "error",
    "reco2num_spk lacks a recording of the directory, or stm lacks a file of reco2file_and_channel.",
    effect="clustering or scoring stops at that recording",
    advice="add its lines",
)
RECORDING_UNSCORED = Rule(
    "scoring-recording-unscored",
    "warning",
    "rttm, or stm in a directory without reco2file_and_channel, has no line for a recording.",
    effect="md-eval.pl leaves the recording out of the error rate",
    advice="add its lines, unless it has no speech",
)
CHANNEL = Rule(
    "scoring-channel",
    "error",
    "stm names another channel of a file than reco2file_and_channel or ctm does, such as 1 for A.",
    effect="sclite stops, since the hypotheses have a channel that the reference lacks",
    advice="write the same channel in both",
)
PAST_END = Rule(
    "scoring-past-end",
    "warning",
    "Times in rttm, stm or ctm lie past the end of the audio, as when an end time stands in place of a duration.",
    effect="the scoring program takes them as they are, and reports too many errors",
    advice="check that the times are in seconds and belong to this audio",
)
UNSORTED = Rule(
    "scoring-unsorted",
    "warning",
    "stm or ctm is not in the order of files, channels and start times.",
    effect="sclite stops, or compares the wrong words and reports too many errors",
    advice="sort it with LC_ALL=C sort -k1,1 -k2,2 and a numeric key for the start time",
)
RULES = (
    *(BAD_LINE, UNUSABLE, OTHER_IDS, IDS_UNKNOWN),
    *(RECORDING_MISSING, RECORDING_UNSCORED, CHANNEL, PAST_END, UNSORTED),
)
