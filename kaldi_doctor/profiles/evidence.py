"""Which toolkit a directory is for, from what the toolkit leaves in it and in the recipe around it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_LEFT_IN_DIRECTORY = {
    "feats_type": "espnet",
    "data.list": "wenet",
    "raw.list": "wespeaker",
    "shard.list": "wespeaker",
    "audio_datasets.jsonl": "funasr",
}
_ESPNET_TASKS = ("asr", "asr2", "tts", "st", "slu", "s2t", "enh", "enh_asr", "diar", "spk", "svs", "codec", "hubert")
_TELLING_TASKS = ("asr", "tts", "enh")
"""Anyone may call a script st.sh or diar.sh, so the others need a second sign."""
_LINKED_PACKAGES = ("wenet", "wespeaker")
_NAMED_IN_PATH = {"wespeaker": "wespeaker", "wenet": "wenet", "funasr": "funasr", "icefall": "lhotse"}
_NAMED_IN_PATH |= {"lhotse": "lhotse", "espnet": "espnet"}
_DEEPEST = 4
"""As dump/raw/org/train is below its recipe."""
_MOST_READ = 1 << 16


class Evidence(NamedTuple):
    toolkit: str
    reason: str


def evidence_on(directory: Path) -> Evidence | None:
    for name, toolkit in _LEFT_IN_DIRECTORY.items():
        if os.path.exists(directory / name):
            return Evidence(toolkit, f"the directory has {name}")
    return next(filter(None, map(_of_recipe, _recipes(directory))), None)


def espnet_task(directory: Path) -> str:
    """As asr, after the recipe's script; empty if there is none."""
    return next(filter(None, map(_task_of, _recipes(directory))), "")


def first_words(path: Path) -> str:
    """The start of a small file, trimmed; empty if it cannot be read."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_MOST_READ).strip()


def _recipes(directory: Path) -> Iterator[Path]:
    """The nearest recipe above the directory, then the working directory, from which paths resolve."""
    for folder in Path(os.path.abspath(directory)).parents[:_DEEPEST]:
        if _task_of(folder) or any(os.path.exists(folder / name) for name in ("path.sh", "run.sh")):
            yield folder
            break
    yield Path.cwd()


def _task_of(recipe: Path) -> str:
    return next((task for task in _ESPNET_TASKS if os.path.isfile(recipe / f"{task}.sh")), "")


def _of_recipe(recipe: Path) -> Evidence | None:
    """A Kaldi recipe may use the Kaldi that came with another toolkit, and ESPnet 1 makes its features with Kaldi."""
    lines = [re.sub(r"(^|\s)#.*", "", line) for line in first_words(recipe / "path.sh").splitlines()]
    sets_kaldi = any("KALDI_ROOT=" in line for line in lines)
    if task := _task_of(recipe):
        is_telling = task in _TELLING_TASKS or "espnet" in first_words(recipe / f"{task}.sh")
        if (is_telling and not sets_kaldi) or os.path.isdir(recipe / "pyscripts"):
            return Evidence("espnet", f"the recipe has {task}.sh")
    for package in _LINKED_PACKAGES:
        if os.path.isfile(recipe / package / "bin/train.py"):
            return Evidence(package, f"the recipe has {package}/bin/train.py")
    if not (sets_kaldi and os.path.isdir(recipe / "steps")):
        others = " ".join(line for line in lines if "KALDI_ROOT" not in line).lower()
        if word := next((word for word in _NAMED_IN_PATH if word in others), None):
            return Evidence(_NAMED_IN_PATH[word], f"path.sh names {word}")
    return Evidence("kaldi", "path.sh sets KALDI_ROOT") if sets_kaldi else None
