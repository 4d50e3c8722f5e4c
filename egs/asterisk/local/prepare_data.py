#!/usr/bin/env python3
"""Write a data directory and a letter-based dictionary from Debian's Asterisk prompts.

Usage: local/prepare_data.py PREFIX DATA_DIR DICT_DIR LANGUAGE...

Like most first drafts of such a script, it neither sorts nor checks that audio and transcripts match.
"""

import gzip
import re
import sys
import unicodedata
from pathlib import Path

# Brackets and parentheses describe a sound or explain a prompt; they are not spoken.
REMARK = re.compile(r"\[.*?\]|\(.*?\)|<.*?>")
WORD = re.compile(r"\w+(?:'\w+)*")


def utterance_id(language, prompt):
    return f"{language}-{prompt.replace('/', '_')}"


def recordings(prefix, language):
    voice = prefix / "share/asterisk/sounds" / language
    paths = sorted(voice.glob("**/*.wav"))
    return [(utterance_id(language, str(path.relative_to(voice).with_suffix(""))), path) for path in paths]


def transcripts(prefix, language):
    script = prefix / f"share/doc/asterisk-core-sounds-{language}/core-sounds-{language}.txt.gz"
    if not script.is_file():
        return []
    lines = gzip.decompress(script.read_bytes()).decode("utf-8-sig").splitlines()
    prompts = [line.partition(":") for line in lines if ":" in line and not line.startswith(";")]
    return [(utterance_id(language, name), WORD.findall(REMARK.sub(" ", said).lower())) for name, _, said in prompts]


def letters(word):
    """Without accents, so that no phone is too rare to train."""
    return [letter for letter in unicodedata.normalize("NFD", word) if letter.isalpha()]


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        (folder / name).write_text("".join(" ".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")


def main(prefix, data_dir, dict_dir, *languages):
    audio, text, speakers = [], [], {}
    for language in languages:
        heard, said = recordings(Path(prefix), language), transcripts(Path(prefix), language)
        if not (heard and said):
            package = f"asterisk-core-sounds-{language}"
            sys.exit(f"{sys.argv[0]}: no '{language}' prompts under {prefix}; install {package} and {package}-wav")
        audio += heard
        text += said
        speakers[language] = [utt for utt, _ in heard]
    tables = {
        "wav.scp": audio,
        "text": [(utt, *words) for utt, words in text],
        "utt2spk": [(utt, speaker) for speaker, utts in speakers.items() for utt in utts],
        "spk2utt": [(speaker, *utts) for speaker, utts in speakers.items()],
    }
    write(Path(data_dir), tables)
    # Numerals have no spelling here, so they stay out of vocabulary.
    spelled = {word: letters(word) for _, words in text for word in words if not re.search(r"[\d_]", word)}
    dictionary = {
        "lexicon.txt": [("<unk>", "SPN"), *((word, *spelled[word]) for word in sorted(spelled))],
        "nonsilence_phones.txt": [(phone,) for phone in sorted(set().union(*spelled.values()))],
        "silence_phones.txt": [("SIL",), ("SPN",)],
        "optional_silence.txt": [("SIL",)],
    }
    write(Path(dict_dir), dictionary)


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
