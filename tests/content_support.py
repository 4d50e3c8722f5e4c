"""Seeded corpora whose durations follow their transcripts, as those of real speech do."""

import random

from support import speaker_tables, write_tables

from kaldi_doctor import CheckOptions, ReadSettings, check
from kaldi_doctor.core.findings import unfolded

# The letters of a script, how many make a word, and what stands between words.
SCRIPTS = {
    "latin": ("abcdefghijklmnopqrstuvwxyzéü", 5, " "),
    "cyrillic": ("абвгдеёжзиклмнопрстуфхя", 5, " "),
    "devanagari": ("कखगचजटतदनपबमयरलवसहािीुेो", 5, " "),
    "chinese": ("".join(map(chr, range(0x4E00, 0x5600))), 2, ""),
}


def speech(count=300, script="latin", seed=0, name="s{speaker:02d}-{number:04d}"):
    """The transcript and the seconds of each id. Each speaker has 50 utterances and a pace of their own."""
    rng, (letters, length, space) = random.Random(seed), SCRIPTS[script]
    paces = [rng.uniform(0.3, 0.45) for _ in range(count // 50 + 1)]
    corpus = {}
    for number in range(count):
        words = ["".join(rng.choices(letters, k=length)) for _ in range(rng.randint(1, 20))]
        seconds = rng.uniform(0.2, 0.8) + len(words) * paces[number // 50] * rng.lognormvariate(0, 0.12)
        corpus[name.format(speaker=number // 50, number=number)] = (space.join(words), round(seconds, 2))
    return corpus


def shifted(corpus, start, stop, lag):
    """Each utterance from `start` to before `stop` gets the transcript of the one `lag` places on."""
    utts = list(corpus)
    transcripts = [words for words, _ in corpus.values()]
    moved = {utts[at]: (transcripts[(at + lag) % len(utts)], corpus[utts[at]][1]) for at in range(start, stop)}
    return corpus | moved


def scrambled(corpus):
    """The transcripts are sorted by themselves, as `sort` does to a file of them before it is pasted beside the ids."""
    return {utt: (words, corpus[utt][1]) for utt, (words, _) in zip(corpus, sorted(corpus.values()))}


def write_speech(folder, corpus):
    text = [f"{utt} {corpus[utt][0]}" for utt in sorted(corpus)]
    durations = [f"{utt} {corpus[utt][1]}" for utt in sorted(corpus)]
    return write_tables(folder, speaker_tables(corpus) | {"text": text, "utt2dur": durations})


def found(*folders, level="tables"):
    """The findings of directories without audio, folded ones included."""
    result = check(folders, CheckOptions(no_wav=True), ReadSettings(level))
    return [each for each in unfolded(result.findings) if each.code not in ("short-for-chunks", "single-speaker")]


def named(*folders):
    """The ids that each rule names."""
    ids = {}
    for finding in found(*folders):
        ids.setdefault(finding.code, set()).update(finding.ids)
    return ids
