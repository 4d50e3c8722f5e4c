"""What Kaldi's data scripts and table readers say about the text tables."""

from pathlib import Path

from kaldi_doctor.logs.command_templates import check_command, drop_command, fix_command, most_lost
from kaldi_doctor.logs.log_context import without_split
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.template import Fields
from kaldi_doctor.tables.schema import KNOWN

STOPS = "the script stops, and so does every step that validates the directory first"
_ALWAYS_NEEDED = ("utt2spk", "spk2utt", "text", "wav.scp")
_LENGTHS = "[Lengths are {}={first:n} versus {}={second:n}]"


def _compare_lengths(fields: Fields) -> Fields:
    if "first" not in fields or "second" not in fields:
        return {}
    fewer, more = sorted((fields["first"], fields["second"]), key=float)
    return {"same": fewer} if fewer == more else {"unequal": fields["first"]} | most_lost(fewer, more)


def _stale_file(fields: Fields) -> Fields:
    name = fields["table"].replace("cmvn", "cmvn.scp")
    return {"file": name, "maker": str(KNOWN[name].maker)}


def _of_other_sets(fields: Fields) -> bool:
    folders = {Path(without_split(fields[name])).name for name in ("one", "other") if name in fields}
    return len(folders) == 2


SIGNATURES = [
    Signature(
        "speaker-order",
        ["utt2spk is not in sorted order when sorted first on speaker-id"],
        "utt2spk sorts differently by utterance and by speaker: the speaker id is not a prefix of the utterance ids, "
        "or ids of uneven length sort differently once the separator follows them (13_a comes before 1_a)",
        "rename the utterances to start with the speaker id and a hyphen, or pad speaker ids to the same length; "
        "sorting again cannot help",
        commands=[fix_command("renames them and keeps the mapping", "--prefix-speakers")],
        effect=STOPS,
        caught_by="speaker-order",
    ),
    Signature(
        "unsorted",
        [
            ": file {table} is not sorted or has duplicates",
            ": file {table} is not in sorted order or has duplicates",
            "{table} is not in sorted order (fix this yourself)",
            "but keys are out of order or duplicated: {key} is followed by {other}: rspecifier",
            "but are not calling with keys in sorted order: {key} < {other}: rspecifier",
            "but keys in archive {table} are not in sorted order",
            "Script file {table} is not sorted (remove s, option",
        ],
        "a table[, {table},] is not sorted in C byte order, or has duplicate ids[ (at {key} and {other})]; sorting in "
        "another locale causes this, and so does a byte-order mark (BOM) before the first id",
        "sort the table; in your own scripts, export LC_ALL=C before sort",
        commands=[fix_command("sorts the tables and removes repeated lines")],
        caught_by=("unsorted", "duplicate-line", "conflicting-lines", "byte-order-mark"),
    ),
    Signature(
        "duplicate-id",
        [
            "Script file {table} contains duplicate key: {id}",
            "duplicate key {id} in archive",
            "Error: {id} is duplicated ({table}:{:n})",
        ],
        "an id[, {id},] is duplicated in a table[, {table}], where every id must be unique",
        "rename the ids if they are different utterances, and remove the lines if they are repeats",
        commands=[fix_command("removes repeats")],
        caught_by=("conflicting-lines", "duplicate-line"),
    ),
    Signature(
        "stale-table",
        [
            "Error: in {dir}, utterance-ids extracted from utt2spk and {table} file",
            "Error: in {dir}, recording-ids extracted from {} and {table} file",
            "Error: in {dir}, speaker lists extracted from spk2utt and {table}",
        ],
        "a derived table[, {table},] is stale: it is left over from an earlier version of the directory, and its ids "
        "are missing or surplus[ ({second} lines where {first} are expected)]",
        "delete it[ ({dir}/{file})] and recompute it[ with {maker}]; fix_data_dir.sh would drop every utterance that "
        "it lacks",
        commands=[fix_command("measures it again or sets it aside, and keeps those utterances")],
        effect=STOPS,
        caught_by=("ids-missing", "ids-unused", "ids-differ"),
        when=lambda fields: fields.get("table") in ("utt2dur", "utt2num_frames", "reco2dur", "cmvn"),
        details=[_LENGTHS],
        derive=_stale_file,
        hides=["ids-differ"],
    ),
    Signature(
        "features-incomplete",
        [
            "Error: in {dir}, utterance-ids extracted from utt2spk and features",
            "#lines is (utt2spk,feats.scp) is ({first:n},{second:n})",
        ],
        "feats.scp and utt2spk list different utterances[ ({second} against {first})]: feature extraction skipped "
        "some, or feats.scp is stale because the directory changed afterwards",
        "run `kaldi-doctor explain` on the make_mfcc logs to see what was skipped, and extract the features again, or "
        "drop the utterances without features",
        commands=[drop_command("drops them")],
        caught_by=("ids-missing", "ids-unused"),
        details=[_LENGTHS],
        derive=_compare_lengths,
        role=MessageRole.SYMPTOM,
        downstream=True,
        hides=["ids-differ"],
    ),
    Signature(
        "no-common-ids",
        ["no utterances remained: not proceeding further", "Empty list of recordings (bad file {dir}/segments)"],
        "the tables have no utterance or recording id in common: the ids do not match, as when one table adds a .wav "
        "suffix, a directory or a prefix, or a table is empty",
        "write the same ids in every table. fix_data_dir.sh may have emptied tables, so copy {dir}/.backup away "
        "before running it again",
        commands=[check_command("shows how the ids differ")],
        effect="no utterance is left",
        caught_by=("ids-differ", "table-empty"),
        hides=["ids-differ", "stale-table", "table-missing"],
    ),
    Signature(
        "ids-differ",
        [
            "Error: in {dir}, {}s extracted from {one} and {other}",
            "Utterance list differs between {dir}/utt2spk and {other}",
            "error: in {dir}, {other} and {one} do not have identical utterance-id list",
            "#lines is ({one},text) is ({first:n},{second:n})",
        ],
        "two tables[, {one} and {other},] do not list the same ids[: one has {unequal} and the other {second}, so "
        "some are missing][: both have {same}, so the ids are spelled differently, as with a suffix or a prefix]",
        "add or correct the lines of the mismatched ids, or drop those utterances",
        commands=[
            check_command("names the ids"),
            drop_command("keeps the utterances that all tables have"),
            fix_command("respells ids that differ by a suffix, a folder or case", "--match-ids")._replace(
                when=lambda fields: "same" in fields
            ),
        ],
        effect=STOPS,
        caught_by=("ids-missing", "ids-unused", "ids-differ"),
        details=[_LENGTHS, "Lengths are {second:n} vs {first:n}"],
        derive=_compare_lengths,
    ),
    Signature(
        "speaker-tables-differ",
        ["spk2utt and utt2spk do not seem to match"],
        "spk2utt and utt2spk do not match: spk2utt is stale, or utt2spk has Windows (CRLF) line endings or tabs",
        "write spk2utt again from utt2spk, as utils/utt2spk_to_spk2utt.pl does",
        commands=[fix_command("does that, and converts the line endings")],
        effect=STOPS,
        caught_by=("spk2utt-mismatch", "crlf"),
    ),
    Signature(
        "malformed-table",
        [
            "{table} has wrong format.",
            "Invalid line in {table} file: {line:t}",
            "Bad line {line:t} in {table} file",
            "Empty or space-only line in scp file {table}",
            "badly formatted {table} file",
            "Mal-formed {table} file",
            "TokenHolder::Read, expected newline, got char",
        ],
        "a line of a table[, {table},] has the wrong number of fields or a bad value[: '{line}']; a space inside an id "
        "or speaker name, a missing column or a blank line causes this",
        "correct or remove the line (utt2spk has exactly two columns, and spk2gender takes only m or f)",
        commands=[check_command("gives the line")],
        caught_by=("field-count", "bad-value", "blank-line"),
        when=lambda fields: "segments" not in fields.get("table", ""),
    ),
    Signature(
        "bad-scp-line",
        [
            "We got an invalid line in the scp file. It should look like: some_key 1.ark:10, got: {line:t}",
            "Invalid {number:n}'th line in script file:{line:t}",
            "Empty {number:n}'th line in script file",
            "cannot make sense of scp line {line:t}",
            "This line doesn't include a space",
        ],
        "a line[ (number {number})] of a table such as wav.scp is blank, or has an id with no path or value after "
        "it[: '{line}']",
        "complete or remove the line",
        commands=[check_command("finds it"), fix_command("drops it")],
        effect="reading stops at that line, so all later entries are lost too",
        caught_by=("id-without-value", "blank-line"),
    ),
    Signature(
        "table-missing",
        [
            "no such file {table} (if this is by design, specify {option})",
            "_data_dir.sh: no such file {table}",
            "_data_dir.sh: no such directory {table}",
            "_data_dir.sh: empty file {table}",
            "error: empty input scp file {table}",
            "ERROR: file '{table}' is empty or does not exist",
            "in directory {dir}, segments file exists but no wav.scp",
        ],
        "a table or directory[, {table},] is missing or empty: the step that writes it failed or has not run, or "
        "the path is wrong",
        "create it (utils/utt2spk_to_spk2utt.pl writes spk2utt, steps/make_mfcc.sh writes feats.scp)[, or pass "
        "{option} if it is not meant to exist yet]",
        commands=[check_command("lists all tables that are missing")],
        caught_by=("table-missing", "table-empty"),
        caught_when=lambda fields: Path(fields.get("table", "")).name in _ALWAYS_NEEDED,
        downstream=True,
        hides=["file-missing"],
    ),
    Signature(
        "more-jobs-than-speakers",
        [
            "number of speakers {speakers:n} is less than the number of output .scp files {jobs:n}",
            "split_scp.pl producing empty .scp file",
        ],
        "the data is split by speaker, and has fewer speakers[ ({speakers})] than jobs[ ({jobs})]",
        "lower --nj to at most the number of speakers[ (--nj {speakers})], or make more speakers with "
        "utils/data/modify_speaker_info.sh",
    ),
    Signature(
        "more-jobs-than-utterances",
        ["You are splitting into too many pieces"],
        "there are more jobs[ ({jobs})] than utterances or recordings[ ({lines})] to split among them",
        "lower --nj to at most the number of lines[ (--nj {lines})]",
        details=["$nj ({jobs:n}) to be smaller than the number of lines ({lines:n})"],
    ),
    Signature(
        "subset-too-large",
        ["cannot subset to more utterances than you originally had", "subset_scp.pl more elements than available"],
        "the recipe asks for a subset of more utterances than the directory has",
        "lower the number given to utils/subset_data_dir.sh, or train on the whole directory",
    ),
    Signature(
        "subset-of-nothing",
        ["reducing #utt from 0 to", 'subset_scp.pl must be an integer, got "0"'],
        "a subset of 0 utterances is asked for, as happens when the data directory is empty",
        "count the lines of its utt2spk. If there are none, preparation did not find the corpus, so check its path",
    ),
    Signature(
        "speaker-missing",
        [
            "No utterance {id} in utt2spk file",
            "No such utterance {id} in utt2spk file",
            "Attempting to read key {id}, which is not present in utt2spk map",
        ],
        "an id[, {id},] is in one table but missing from utt2spk, so the tables do not match",
        "add the missing line or drop the utterance, and delete the stale split directories",
        commands=[fix_command("drops such utterances and sets stale split directories aside")],
        caught_by=("ids-missing", "ids-unused", "split-stale"),
    ),
    Signature(
        "tables-of-other-sets",
        ["read key {id}, which is not present in utt2spk map or similar map being read from ark:{other}/utt2spk"],
        "the command takes its features from one data directory[, {one},] and utt2spk from another[, {other}], which "
        "lacks their ids[, such as {id}]",
        "take feats.scp, utt2spk and cmvn.scp from the same directory. Repairing either directory changes nothing",
        details=["cmvn.scp scp:{one}/feats.scp"],
        confirmed_by=_of_other_sets,
        hides=["speaker-missing"],
    ),
    Signature(
        "key-not-in-table",
        ["apply_map.pl: undefined key {id} in {table}", "Value() called but no such key {id} in archive {table}"],
        "a key[, {id},] is looked up in a table[, {table},] that lacks it",
        "add its line to that table, or make the table again if it is older than the data or is of other data",
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "most-utterances-dropped",
        ["fix_data_dir.sh: kept {kept:n} utterances out of {total:n}"],
        "fix_data_dir.sh dropped many utterances[, keeping {kept} of {total},] because some table lacked their ids",
        "copy {dir}/.backup away now, as the next run overwrites it; `kaldi-doctor check` on the copy shows which "
        "table was incomplete",
        role=MessageRole.CAUTION,
        effect="training goes on with less data",
        caught_by=("ids-missing", "ids-differ"),
        when=lambda fields: float(fields["kept"]) < 0.95 * float(fields.get("total", 0)),
    ),
    Signature(
        "single-speaker",
        ["you have only one speaker"],
        "all utterances have one speaker",
        "if speakers are unknown, make each utterance its own speaker in utt2spk",
        role=MessageRole.CAUTION,
        effect="the data cannot be split into jobs by speaker, and normalisation is global",
        caught_by="single-speaker",
    ),
]
