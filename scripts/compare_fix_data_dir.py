#!/usr/bin/env python3
"""Compare the stand-in for fix_data_dir.sh with Kaldi's script on seeded directories with mixes of faults.

    KALDI_ROOT=~/kaldi .venv/bin/python scripts/compare_fix_data_dir.py --directories 1000 --seed 0

Wherever the script exits with 0 and Kaldi's validator accepts its result, the stand-in must do so too. It must keep
those utterances and tables, leave .backup, and warn of what it drops. If it keeps more, it must say so. If
split_data.sh, apply-cmvn and select-voiced-frames work on the script's result, they must work on the stand-in's.

It needs the test extra, a checkout of Kaldi, and Kaldi's binaries on PATH.
"""

import argparse
import functools
import multiprocessing
import os
import random
import shlex
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from click.testing import CliRunner

from kaldi_doctor.cli.group import cli

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from faults_support import FAULTS, ORDER_FAULTS, healthy_tables
from media_support import archive, matrix
from recorded_support import ACCEPTS, LIVE, flags_for, shell
from support import kaldi_recipe, write_tables, write_wav

Tables = dict[str, list[str]]
Entries = dict[str, dict[str, str]]
"""For each archive, the scp entry of each id."""

SPEAKERS = [f"spk{number}" for number in range(3)]
UTTERANCES = [f"{speaker}-{number:02d}" for speaker in SPEAKERS for number in range(6)]
FRAMES = 148
EXTRA_FILES = {"text.lc": "--utt_extra_files", "utt2category": "--utt_extra_files", "accents": "--spk_extra_files"}
GAPPED = ("cmvn.scp", "vad.scp", "utt2dur", "utt2num_frames", "reco2dur")

SAME_BYTES = "same bytes"
SAME_UTTERANCES = "same utterances"
KEPT_MORE = "kept more and said so"
KEPT_WITHOUT_EMOTION = "kept what utt2emo lacks, with a warning"
NO_REFERENCE = "the script failed or left an invalid directory"
VIOLATION = "violations"


class Verdict(NamedTuple):
    outcome: str
    detail: str = ""


def write_media() -> Entries:
    """The audio and archives that all directories share, for every id that `healthy_tables` may use."""
    for utt in UTTERANCES:
        write_wav(f"audio/{utt}.wav", 24_000)
    for number in range(len(SPEAKERS)):
        write_wav(f"audio/rec{number}.wav", 320_000)
    write_wav("audio/empty.wav", 0)
    statistics = np.array([[0.0] * 5 + [FRAMES], [FRAMES] * 5 + [0.0]])
    contents = {
        "feats.scp": {utt: matrix(FRAMES, seed=place) for place, utt in enumerate(UTTERANCES)},
        "cmvn.scp": dict.fromkeys(SPEAKERS, statistics),
        "vad.scp": dict.fromkeys(UTTERANCES, np.ones(FRAMES, np.float32)),
    }
    contents |= {f"other_{name}": matrices for name, matrices in contents.items()}
    contents["empty"] = dict.fromkeys(UTTERANCES, np.zeros((0, 0), np.float32))
    return {name: archive(name.removesuffix(".scp") + ".ark", matrices) for name, matrices in contents.items()}


def key_of(line: str) -> str:
    return next(iter(line.split()), "")


def tables_with_media(rng: random.Random, entries: Entries) -> Tables:
    tables: Tables = healthy_tables(rng)
    utts = [key_of(line) for line in tables["utt2spk"]]
    optional = {
        "vad.scp": utts,
        "text.lc": [line.upper().replace("SPK", "spk", 1) for line in tables["text"]],
        "utt2category": [f"{utt} read" for utt in utts],
        "accents": [f"{speaker} north" for speaker in SPEAKERS],
    }
    tables |= {name: lines for name, lines in optional.items() if rng.random() < 0.3}
    if "feats.scp" in tables and rng.random() < 0.6:
        tables["cmvn.scp"] = SPEAKERS
    for name in tables.keys() & entries.keys():
        tables[name] = [f"{key} {entries[name][key]}" for key in map(key_of, tables[name])]
    return tables


# Faults of a whole directory. Each is given tables whose lines are still healthy.


def set_value(tables: Tables, name: str, key: str, value: str) -> None:
    if name in tables:
        tables[name] = [f"{key} {value}" if key_of(line) == key else line for line in tables[name]]


def overlap(tables: Tables, rng: random.Random, entries: Entries) -> None:
    """As combine_data.sh joins two sets that share utterances, each with its own archives."""
    shared = {key for key in UTTERANCES if rng.random() < 0.4} | {*SPEAKERS, "rec0", "rec1", "rec2"}
    for name, lines in tables.items():
        again = [line for line in lines if key_of(line) in shared]
        if name in entries:
            again = [f"{key} {entries[f'other_{name}'][key]}" for key in map(key_of, again)]
        elif name in ("text", "text.lc", "utt2category", "utt2emo") and rng.random() < 0.5:
            again = [f"{line} again" for line in again]
        tables[name] = sorted([*lines, *again], key=key_of if rng.random() < 0.5 else None)


def gaps(tables: Tables, rng: random.Random, entries: Entries) -> None:
    for name in [name for name in GAPPED if name in tables and rng.random() < 0.5]:
        tables[name] = [line for line in tables[name] if rng.random() < 0.75] or tables[name][:1]


def zero_frames(tables: Tables, rng: random.Random, entries: Entries) -> None:
    utt = key_of(rng.choice(tables["utt2spk"]))
    set_value(tables, "feats.scp", utt, entries["empty"][utt])
    set_value(tables, "utt2num_frames", utt, "0")
    if rng.random() < 0.5:
        set_value(tables, "utt2dur", utt, "0")


def zero_duration(tables: Tables, rng: random.Random, entries: Entries) -> None:
    utt = key_of(rng.choice(tables["utt2spk"]))
    set_value(tables, "wav.scp", utt, "audio/empty.wav")
    set_value(tables, "segments", utt, f"rec{utt[3]} 1.00 1.00")
    for name in ("utt2dur", "reco2dur"):
        set_value(tables, name, utt, "0")


def odd_segment(tables: Tables, rng: random.Random, entries: Entries) -> None:
    utt = key_of(rng.choice(tables["utt2spk"]))
    set_value(tables, "segments", utt, f"rec{utt[3]} {rng.choice(['1.00 1.01', '-0.01 1.49', '19.00 21.00', '2 -1'])}")


def channels(tables: Tables, rng: random.Random, entries: Entries) -> None:
    if "segments" in tables:
        tables["segments"] = [f"{line} 0" for line in tables["segments"]]


def media_gone(tables: Tables, rng: random.Random, entries: Entries) -> None:
    for name in [name for name in ("wav.scp", "feats.scp") if name in tables and rng.random() < 0.7]:
        tables[name] = [line.replace(" ", " gone/", 1) for line in tables[name]]


def pipes(tables: Tables, rng: random.Random, entries: Entries) -> None:
    if "wav.scp" in tables:
        tables["wav.scp"] = [line.replace(" ", " cat ", 1) + " |" for line in tables["wav.scp"]]


def subset(tables: Tables, rng: random.Random, entries: Entries) -> None:
    """As recipes choose utterances: they cut one table, and leave the rest to the script."""
    name = rng.choice([name for name in ("utt2spk", "text", "wav.scp", "feats.scp", "utt2lang") if name in tables])
    tables[name] = tables[name][: rng.randint(1, len(tables[name]))]


def hidden_by_a_gap(tables: Tables, rng: random.Random, entries: Entries) -> None:
    """A fault that does no harm after Kaldi's script, which drops the utterance because utt2dur lacks it."""
    utts = [key_of(line) for line in tables["utt2spk"]]
    utt = rng.choice(utts)
    tables["utt2dur"] = [f"{other} 1.5" for other in utts if other != utt]
    tables["utt2warp"] = [f"{other} 1.0" for other in utts if other != utt or rng.random() < 0.8]
    faults = [("feats.scp", entries["empty"][utt]), ("feats.scp", "gone.ark:9"), ("text", "<s>"), ("wav.scp", "~/a")]
    name, value = rng.choice(faults)
    set_value(tables, name, utt, value)


def absent(tables: Tables, rng: random.Random, entries: Entries) -> None:
    tables.pop(rng.choice(["text", "wav.scp", "spk2utt"]), None)


DIRECTORY_FAULTS = [
    *(overlap, gaps, hidden_by_a_gap, zero_frames, zero_duration),
    *(odd_segment, channels, media_gone, pipes, subset),
]


def _in_a_line(change: Callable[[str, str], list[str]]) -> Callable[[list[str], random.Random], list[str]]:
    """`change` turns a line and the next into other lines."""

    def fault(lines: list[str], rng: random.Random) -> list[str]:
        if len(lines) < 2:
            return lines
        place = rng.randrange(len(lines) - 1)
        return [*lines[:place], *change(lines[place], lines[place + 1]), *lines[place + 2 :]]

    return fault


LINE_FAULTS = FAULTS | {
    "glued": _in_a_line(lambda line, following: [line + following]),
    "lone cr": _in_a_line(lambda line, following: [f"{line}\r{following}"]),
    "wrapped": _in_a_line(lambda line, following: [*line.rsplit(" ", 1), following]),
    "respelt id": _in_a_line(lambda line, following: [line.capitalize(), following]),
    "header": lambda lines, rng: ["id value", *lines],
}


def write_directory(data: Path, rng: random.Random, entries: Entries) -> list[str]:
    """Returns the faults."""
    tables, faults = tables_with_media(rng, entries), []
    for fault in [*rng.sample(DIRECTORY_FAULTS, rng.choice([0, 1, 1, 2])), *[absent] * (rng.random() < 0.15)]:
        fault(tables, rng, entries)
        faults.append(fault.__name__)
    for _ in range(rng.randint(0 if faults else 1, 3)):
        name, kind = rng.choice(sorted(tables)), rng.choice(sorted(rng.choice([ORDER_FAULTS, LINE_FAULTS])))
        tables[name] = tables[name] and LINE_FAULTS[kind](tables[name], rng)
        faults.append(f"{name}: {kind}")
    write_tables(data, tables)
    if rng.random() < 0.1:
        path = data / rng.choice(sorted(tables))
        path.write_bytes(path.read_bytes().removesuffix(b"\n"))
        faults.append(f"{path.name}: no final newline")
    return faults


def files_of(data: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in data.iterdir() if path.is_file()}


def keys_of(table: bytes) -> list[str]:
    return [os.fsdecode(fields[0]) for fields in map(bytes.split, table.split(b"\n")) if fields]


def is_valid(data: Path) -> bool:
    return ACCEPTS in shell(f"utils/validate_data_dir.sh {flags_for(data)} {data}", Path()).stdout


def failing_steps(data: Path) -> set[str]:
    steps = {
        "split_data.sh": ((), f"utils/split_data.sh --per-utt {data} 2"),
        "apply-cmvn": (
            ("feats.scp", "cmvn.scp"),
            f"apply-cmvn --utt2spk=ark:{data}/utt2spk scp:{data}/cmvn.scp scp:{data}/feats.scp ark:/dev/null",
        ),
        "select-voiced-frames": (
            ("feats.scp", "vad.scp"),
            f"select-voiced-frames scp:{data}/feats.scp scp,s,cs:{data}/vad.scp ark:/dev/null",
        ),
    }
    possible = {step: line for step, (needs, line) in steps.items() if all((data / name).exists() for name in needs)}
    return {step for step, line in possible.items() if shell(f". ./path.sh; {line}", Path()).returncode}


def silent_losses(before: dict[str, bytes], after: dict[str, bytes], output: str) -> list[str]:
    """The tables that lost lines, although no warning names the table or any dropped utterances."""
    warnings = [line for line in output.splitlines() if "WARNING dropped-by-stand-in" in line]
    if any("utterances for" in line for line in warnings):
        return []
    mentions = [*warnings, *(line for line in output.splitlines() if "line-wrapped" in line)]
    shorter = [name for name in before if name != "spk2utt" and len(keys_of(after[name])) < len(keys_of(before[name]))]
    return [name for name in shorter if not any(f"{name}:" in line for line in mentions)]


def judge(before: dict[str, bytes], theirs: Path, ours: Path, output: str, extra_files: list[str]) -> Verdict:
    """Both fixers have exited with 0, and `theirs` is valid."""
    wanted, got = files_of(theirs), files_of(ours)
    if not (ours / ".backup").is_dir():
        return Verdict(VIOLATION, "there is no .backup")
    if lost := wanted.keys() - got.keys():
        return Verdict(VIOLATION, f"lost the tables {sorted(lost)}")
    their_utts, our_utts = set(keys_of(wanted["utt2spk"])), set(keys_of(got["utt2spk"]))
    if lost := their_utts - our_utts:
        return Verdict(VIOLATION, f"lost the utterances {sorted(lost)}")
    if unmentioned := silent_losses(before, got, output):
        return Verdict(VIOLATION, f"dropped lines of {unmentioned} without a warning")
    # Only the stand-in keeps side tables in step that nobody has named.
    followed = {name for name in wanted if name not in ("utt2emo", "utt2category") or name in extra_files}
    if not (differing := sorted(name for name in followed if wanted[name] != got[name])):
        return Verdict(SAME_BYTES)
    for name in differing:
        if lost := (set(keys_of(wanted[name])) - set(keys_of(got[name]))) & {*their_utts, *keys_of(wanted["spk2utt"])}:
            return Verdict(VIOLATION, f"lost the lines of {sorted(lost)} in {name}")
    if not is_valid(ours):
        return Verdict(VIOLATION, "the validator rejects the result")
    if (failing := failing_steps(ours)) and (failing := failing - failing_steps(theirs)):
        return Verdict(VIOLATION, f"{sorted(failing)} failed")
    if our_utts == their_utts:
        return Verdict(SAME_UTTERANCES, f"{differing} differ")
    if "kept-by-stand-in" in output:
        return Verdict(KEPT_MORE)
    # WeNet's script drops what utt2emo lacks, and Kaldi's keeps it. The stand-in cannot follow both.
    if "utt2emo" in got and (our_utts - their_utts).isdisjoint(keys_of(got["utt2emo"])) and "utt2emo" in output:
        return Verdict(KEPT_WITHOUT_EMOTION)
    return Verdict(VIOLATION, f"kept {sorted(our_utts - their_utts)} without saying so")


def compare(script: Path, entries: Entries, seed: int) -> Verdict:
    rng, theirs, ours = random.Random(seed), Path(f"data/theirs{seed}"), Path(f"data/ours{seed}")
    faults = write_directory(theirs, rng, entries)
    shutil.copytree(theirs, ours)
    before = files_of(ours)
    extra_files = [name for name in EXTRA_FILES if name in before and rng.random() < 0.8]
    named = {flag: " ".join(name for name in extra_files if EXTRA_FILES[name] == flag) for flag in EXTRA_FILES.values()}
    flags = [word for flag, names in named.items() if names for word in (flag, names)]
    done = CliRunner().invoke(cli, ["fix-data-dir", *flags, str(ours)])
    if not isinstance(done.exception, SystemExit | None):
        verdict = Verdict(VIOLATION, f"raised {done.exception!r}")
    elif shell(shlex.join(["bash", str(script), *flags, str(theirs)]), Path()).returncode or not is_valid(theirs):
        verdict = Verdict(NO_REFERENCE)
    elif done.exit_code:
        verdict = Verdict(VIOLATION, f"exited with {done.exit_code}")
    else:
        verdict = judge(before, theirs, ours, done.output, extra_files)
    for folder in (theirs, ours):
        shutil.rmtree(folder)
    return verdict._replace(detail=f"seed {seed}: {verdict.outcome}: {verdict.detail} ({'; '.join(faults)})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--directories", type=int, default=1000, help="how many directories to compare")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first directory; the others count up")
    parser.add_argument("--script", type=Path, help="another variant of fix_data_dir.sh, such as WeNet's")
    parser.add_argument("--jobs", type=int, default=2, help="how many directories to compare at once")
    parser.add_argument("--verbose", action="store_true", help="print a line for every directory")
    args = parser.parse_args()
    if not LIVE or not shutil.which("apply-cmvn"):
        sys.exit("set KALDI_ROOT to a checkout of Kaldi, and put its binaries on PATH")
    script = args.script.resolve(strict=True) if args.script else Path("utils/fix_data_dir.sh")
    outcomes = Counter(dict.fromkeys((SAME_BYTES, SAME_UTTERANCES, KEPT_MORE, NO_REFERENCE, VIOLATION), 0))
    with tempfile.TemporaryDirectory() as recipe:
        os.chdir(kaldi_recipe(recipe))
        Path("tools").symlink_to("utils")  # WeNet's name for it
        one = functools.partial(compare, script, write_media())
        with multiprocessing.Pool(args.jobs) as pool:
            for verdict in pool.imap(one, range(args.seed, args.seed + args.directories)):
                outcomes[verdict.outcome] += 1
                if args.verbose or verdict.outcome == VIOLATION:
                    print(verdict.detail, flush=True)
    for outcome, count in outcomes.items():
        print(f"{count:6,}  {outcome}")
    sys.exit(outcomes[VIOLATION] > 0)


if __name__ == "__main__":
    main()
