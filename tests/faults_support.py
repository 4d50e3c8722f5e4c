"""Seeded healthy directories, and seeded ways to break their tables."""

import os
from pathlib import Path

from support import speaker_tables, write_tables

WORDS = ["yes", "no", "café", "语音", "go", "up"]


def healthy_tables(rng, segmented=None):
    """As lists of lines. The audio and archives that they name do not exist."""
    utts = sorted(f"spk{speaker}-{number:02d}" for speaker in range(3) for number in range(rng.randint(3, 6)))
    speakers = sorted({utt[:4] for utt in utts})
    segmented = rng.random() < 0.5 if segmented is None else segmented
    recordings = [f"rec{speaker[3]}" for speaker in speakers] if segmented else utts
    tables = speaker_tables(utts) | {
        "text": [" ".join([utt, *rng.choices(WORDS, k=rng.randint(1, 4))]) for utt in utts],
        "wav.scp": [f"{recording} audio/{recording}.wav" for recording in recordings],
    }
    if segmented:
        tables["segments"] = [f"{utt} rec{utt[3]} {2 * int(utt[5:])}.00 {2 * int(utt[5:]) + 1}.50" for utt in utts]
    optional = {
        "feats.scp": [f"{utt} feats.ark:{100 * place + 8}" for place, utt in enumerate(utts)],
        "cmvn.scp": [f"{speaker} cmvn.ark:{100 * place + 5}" for place, speaker in enumerate(speakers)],
        "utt2dur": [f"{utt} 1.5" for utt in utts],
        "utt2num_frames": [f"{utt} 148" for utt in utts],
        "utt2uniq": [f"{utt} {utt}" for utt in utts],
        "utt2lang": [f"{utt} en" for utt in utts],
        "spk2gender": [f"{speaker} {rng.choice('mf')}" for speaker in speakers],
        "reco2dur": [f"{recording} {20 if segmented else 1.5}" for recording in recordings],
        "reco2file_and_channel": [f"{recording} {recording} A" for recording in recordings],
        "utt2emo": [f"{utt} calm" for utt in utts],
    }
    return tables | {name: lines for name, lines in optional.items() if rng.random() < 0.5}


def _at(change):
    def fault(lines, rng):
        place = rng.randrange(len(lines))
        return [*lines[:place], *change(lines[place]), *lines[place + 1 :]]

    return fault


ORDER_FAULTS = {
    "shuffled": lambda lines, rng: rng.sample(lines, len(lines)),
    "repeated": _at(lambda line: [line, line]),
    "stranger": lambda lines, rng: [*lines, f"zzz9-00 {lines[0].partition(' ')[2]}"],
    "lost": _at(lambda line: []),
}
FAULTS = ORDER_FAULTS | {
    "crlf": lambda lines, rng: [f"{line}\r" for line in lines],
    "bom": lambda lines, rng: [f"\ufeff{lines[0]}", *lines[1:]],
    "tabs": lambda lines, rng: [line.replace(" ", "\t") for line in lines],
    "blank": _at(lambda line: [line, ""]),
    "one tab": _at(lambda line: [line.replace(" ", "\t", 1)]),
    "trailing space": _at(lambda line: [f"{line} "]),
    "leading space": _at(lambda line: [f" {line}"]),
    "conflict": _at(lambda line: [line, f"{line}0"]),
    "bare id": _at(lambda line: [line.partition(" ")[0]]),
    "extra field": _at(lambda line: [f"{line} 1"]),
    "bad value": _at(lambda line: [f"{line.rpartition(' ')[0]} N/A"]),
    "zero": _at(lambda line: [f"{line.rpartition(' ')[0]} 0"]),
    "comma": _at(lambda line: [line.replace(".50", ",50").replace("1.5", "1,5")]),
    "odd space": _at(lambda line: ["\u00a0".join(line.rsplit(" ", 1))]),
}


def broken_directory(folder, rng, faults=FAULTS, most=4, names=None):
    """Write a directory with up to `most` faults, and return what they are."""
    tables, done = healthy_tables(rng), []
    for _ in range(rng.randint(1, most)):
        name, fault = rng.choice(sorted(set(names or tables) & set(tables))), rng.choice(sorted(faults))
        tables[name] = faults[fault](tables[name], rng)
        done.append((name, fault))
    write_tables(folder, tables)
    return done


def contents(folder):
    """The bytes and mode of every file outside .backup; for a link, its target."""
    paths = [path for path in Path(folder).rglob("*") if ".backup" not in path.parts and not path.is_dir()]
    return {
        str(path.relative_to(folder)): os.readlink(path)
        if path.is_symlink()
        else (path.read_bytes(), path.stat().st_mode)
        for path in paths
    }
