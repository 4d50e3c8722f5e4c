#!/usr/bin/env python3
"""Compare `check` and `fix` with Kaldi's scripts on seeded, damaged dictionaries and lang directories.

Needs KALDI_ROOT, and Kaldi's programs on PATH. Exits with 1 if Kaldi refuses a directory that `check` passes, or if
`check` finds an error in a dictionary that prepare_lang.sh takes, a byte order mark aside.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import kaldi_doctor

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from lang_faults_support import damage, random_dictionary
from support import kaldi_recipe

VARIANTS = ([], ["--position-dependent-phones", "false"], ["--share-silence-phones", "true", "--sil-prob", "0"])
DAMAGED_COPIES = 25
"""Of each lang directory, since making one takes longer than validating it."""


def succeeds(*command: str) -> bool:
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def prepare(dictionary: str, *options: str) -> bool:
    """Works on a copy, since the script writes into the dictionary."""
    for folder in ("copy", "tmp", "lang"):
        shutil.rmtree(folder, ignore_errors=True)
    if not succeeds("utils/validate_dict_dir.pl", dictionary):
        return False
    shutil.copytree(dictionary, "copy")
    lexicon = next(path for path in (Path("copy/lexiconp.txt"), Path("copy/lexicon.txt")) if path.exists())
    unknown_word = os.fsdecode([*lexicon.read_bytes().split(), b"<unk>"][0])
    return succeeds("utils/prepare_lang.sh", *options, "copy", unknown_word, "tmp", "lang")


def errors(directory: str) -> list[str]:
    return sorted({finding.code for finding in kaldi_doctor.check(directory).having("error")})


def compare_dictionary(seed: int) -> list[tuple[str, str]]:
    random = Random(seed)
    shutil.rmtree("dict", ignore_errors=True)
    done = damage(random_dictionary("dict", random), random, count=random.choice([1, 1, 2]))
    found, is_taken = errors("dict"), prepare("dict")
    outcomes = [(outcome(is_taken, found, excused=["byte-order-mark"]), f"{done} {found}")]
    if found and kaldi_doctor.fix("dict").ok:
        outcomes.append(("repaired, and taken" if prepare("dict") else "WRONG: repaired, but refused", str(done)))
    return outcomes


def compare_lang(seed: int) -> list[tuple[str, str]]:
    random = Random(seed)
    if seed % DAMAGED_COPIES == 0:
        shutil.rmtree("dict", ignore_errors=True)
        assert prepare(str(random_dictionary("dict", random)), *random.choice(VARIANTS))
        words = [line.split()[1] for line in Path("lang/words.txt").read_bytes().splitlines()[1:3]]
        arcs = b"".join(b"0 0 %s %s\n" % (word, word) for word in words) + b"0\n"
        subprocess.run("fstcompile | fstarcsort >lang/G.fst", shell=True, input=arcs, check=True)
        return [("sound, and passed" if not errors("lang") else "WRONG: sound, but refused", "")]
    shutil.rmtree("damaged", ignore_errors=True)
    done = damage(shutil.copytree("lang", "damaged"), random)
    is_taken = succeeds("timeout", "60", "utils/validate_lang.pl", "--skip-determinization-check", "damaged")
    found = errors("damaged")
    return [(outcome(is_taken, found, excused=found), f"{done} {found}")]


def outcome(is_taken: bool, found: list[str], excused: list[str]) -> str:
    if not is_taken:
        return "both refuse" if found else "WRONG: only Kaldi refuses"
    if not found:
        return "both accept"
    return "only check refuses" if found == excused else "WRONG: only check refuses"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["dictionary", "lang"])
    parser.add_argument("--seeds", type=int, default=300)
    arguments = parser.parse_args()
    compare = compare_dictionary if arguments.kind == "dictionary" else compare_lang
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(kaldi_recipe(folder))
        for seed in range(arguments.seeds):
            for result, detail in compare(seed):
                counts[result] += 1
                if "only" in result or "WRONG" in result:
                    print(f"seed {seed}: {result}: {detail}", flush=True)
    print(*(f"{count:5} {result}" for result, count in counts.most_common()), sep="\n")
    return any("WRONG" in result for result in counts)


if __name__ == "__main__":
    sys.exit(main())
