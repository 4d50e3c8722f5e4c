"""A repair that succeeds leaves every kept utterance with its own lines, whole. One that refuses changes nothing."""

import random
from collections import Counter
from pathlib import Path

import pytest
from faults_support import contents
from media_support import archive, matrix
from support import write_tables

from kaldi_doctor import ReadSettings, RepairOptions, check, fix

WORDS = "the a of yes no go up down left right seven eight café 语音 it's 2 42 x-ray mp3 okay".split()  # noqa: SIM905
ID_STYLES = [
    lambda speaker, number: (f"spk{speaker}", f"spk{speaker}-{number:02d}"),
    lambda speaker, number: (f"{speaker + 1:04d}", f"{speaker + 1:04d}{number:05d}"),
    lambda speaker, number: (f"{103 + speaker}", f"{103 + speaker}-1240-{number:04d}"),
    lambda speaker, number: (name := ["Ann", "Bob", "Cy"][speaker], f"{name}_take{number}"),
    lambda speaker, number: (f"S000{speaker}", f"BAC009S000{speaker}W{120 + number:04d}"),
]


def healthy(rng):
    """Each table as a dict. The features exist, and so do empty files in place of the audio."""
    style, segmented = rng.choice(ID_STYLES), rng.random() < 0.5
    speaker_of = {
        utt: spk for speaker in range(3) for spk, utt in (style(speaker, n) for n in range(rng.randint(3, 6)))
    }
    tables = {
        "utt2spk": speaker_of,
        "text": {utt: " ".join(rng.choices(WORDS, k=rng.randint(2, 9))) for utt in speaker_of},
    }
    recordings = list(speaker_of)
    if segmented:
        tables["segments"] = {
            utt: f"rec{spk} {2 * at}.25 {2 * at + 1}.75" for at, (utt, spk) in enumerate(speaker_of.items())
        }
        recordings = sorted({f"rec{spk}" for spk in speaker_of.values()})
    write_tables("audio", {f"{recording}.wav": b"" for recording in recordings})
    entry = rng.choice(["audio/{}.wav", "sox audio/{}.wav -t wav - |"])
    tables["wav.scp"] = {recording: entry.format(recording) for recording in recordings}
    if rng.random() < 0.5:
        tables["feats.scp"] = archive("feats.ark", {utt: matrix(148) for utt in speaker_of})
    return tables


def _at_a_line_end(mark):
    def fault(content, rng):
        ends = [at for at, letter in enumerate(content[:-1]) if letter == "\n"]
        at = rng.choice(ends or [len(content) - 1])
        return content[:at] + mark + content[at + 1 :]

    return fault


def wrapped(content, rng):
    at = rng.choice([at for at, letter in enumerate(content) if letter == " "])
    return f"{content[:at]}\n{content[at + 1 :]}"


def cut(content, rng):
    """At least one whole line goes too. A cut in the very last transcript looks like a missing final newline."""
    *lines, _ = content.rstrip("\n").split("\n")
    return "\n".join([*lines[:-1], lines[-1][: rng.randint(1, len(lines[-1]))]]) if lines else content


def respelt(content, rng):
    lines = content.split("\n")
    key, space, rest = lines[at := rng.randrange(len(lines) - 1)].partition(" ")
    lines[at] = rng.choice([f"{key}.wav", key.swapcase()]) + space + rest
    return "\n".join(lines)


def shuffled(content, rng):
    lines = content.splitlines(keepends=True)
    return "".join(rng.sample(lines, len(lines)))


# In the order in which they can befall one file.
FAULTS = {
    "shuffled": shuffled,
    "respelt": respelt,
    "glued": _at_a_line_end(""),
    "glued with a blank": _at_a_line_end(" "),
    "lone CR": _at_a_line_end("\r"),
    "wrapped": wrapped,
    "cut": cut,
    "header": lambda content, rng: f"{rng.choice(['utt_id value', 'ID Transcription', 'key path'])}\n{content}",
    "CRLF": lambda content, rng: content.replace("\n", "\r\n"),
    "end mark": lambda content, rng: f"{content}\x1a",
}


def damage(truth, rng):
    """Write the directory, and return its faults."""
    files = {name: "".join(f"{key} {value}\n" for key, value in table.items()) for name, table in truth.items()}
    speakers = truth["utt2spk"]
    if rng.random() < 0.7:
        files["spk2utt"] = "".join(
            " ".join([spk, *(utt for utt in speakers if speakers[utt] == spk)]) + "\n"
            for spk in dict.fromkeys(speakers.values())
        )
    chosen = {(rng.choice(list(FAULTS)), rng.choice(["text", *truth])) for _ in range(rng.randint(1, 3))}
    faults = [(fault, name) for fault in FAULTS for name in truth if (fault, name) in chosen]
    for fault, name in faults:
        files[name] = FAULTS[fault](files[name], rng)
    write_tables("data", files)
    return faults


def repair_and_judge(seed):
    """Returns the outcome, and the faults."""
    rng = random.Random(seed)
    truth = healthy(rng)
    faults = damage(truth, rng)
    before = contents("data")
    result = fix("data", RepairOptions(max_loss=1))
    if result.outcome == "refused":
        assert contents("data") == before, faults
        result = fix("data", RepairOptions(max_loss=1, join_lines=True))
    if result.outcome == "refused":
        return "refused", faults
    assert result.ok == check("data", settings=ReadSettings("tables")).ok, faults
    if not result.ok:
        return "errors left", faults
    for name, table in truth.items():
        by_plain_id = {key.lower(): value for key, value in table.items()}
        lines = [line.split(" ", 1) for line in Path("data", name).read_text(encoding="utf-8").splitlines()]
        assert lines == [[line[0], by_plain_id.get(line[0].lower().removesuffix(".wav"))] for line in lines], (
            name,
            faults,
        )
    kept = len(Path("data/utt2spk").read_text().splitlines())
    # A line that is both glued and wrapped may be past mending.
    tangled = any(("wrapped", name) in faults for fault, name in faults if fault.startswith("glued"))
    assert kept == len(truth["utt2spk"]) or "cut" in dict(faults) or tangled, faults
    return "mended" if kept == len(truth["utt2spk"]) else "dropped", faults


@pytest.mark.parametrize("seed", [*range(300), 10469, 10841, 10967, 11873, 20476, 21509])
def test_no_repair_leaves_wrong_data(seed):
    assert repair_and_judge(seed)[0] in ("mended", "dropped", "refused", "errors left")


def test_most_damage_that_lost_nothing_is_mended(tmp_path, monkeypatch):
    outcomes = Counter()
    for seed in range(100):
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        outcome, faults = repair_and_judge(seed)
        outcomes[outcome] += "cut" not in dict(faults)
    assert outcomes["mended"] > 0.8 * outcomes.total(), outcomes
