"""Seeded random dictionaries, and random damage to them and to lang directories."""

import re
from pathlib import Path

from lang_support import with_probabilities
from support import write_tables

PHONES = ["a", "b", "ch", "d", "é", "AH0", "AH1", "ŋ", "0", "t_h"]
TOKENS = ["<s>", "</s>", "<eps>", "#0", "#1", "x_B", "sil", "SIL", "a", "zz", "0", "1", "1,0", "2", "-1", "0.5", "4711"]


def random_dictionary(folder, random):
    words = ["".join(random.choices("abcé字'#", k=random.randint(1, 4))) for _ in range(random.randint(2, 9))]
    said = {f"{word} {' '.join(random.choices(PHONES, k=random.randint(1, 4)))}" for word in words * 2}
    lexicon = ["<unk> spn", *random.sample(sorted(said), len(said))]
    files = {"silence_phones.txt": random.choice([["sil", "spn"], ["sil spn"]]), "optional_silence.txt": ["sil"]}
    files["nonsilence_phones.txt"] = PHONES
    if random.random() < 0.5:
        files["nonsilence_phones.txt"] = [*PHONES[:5], "AH0 AH1", *PHONES[7:]]
        files["extra_questions.txt"] = ["sil spn", "AH0 a", "AH1"]
    lexicons = random.choice(["plain", "plain", "weighted", "plain weighted", "plain weighted silence"]).split()
    if "plain" in lexicons:
        files["lexicon.txt"] = lexicon
    if "weighted" in lexicons:
        files["lexiconp.txt"] = with_probabilities(lexicon, random.choice(["1.0\t", "0.5 "]))
    if "silence" in lexicons:
        files["lexiconp_silprob.txt"] = with_probabilities(lexicon, "1 0.2 1.4 0.9 ")
        files["silprob.txt"] = ["<s> 0.9", "</s>_s 2.5", "</s>_n 0.1", "overall 0.2"]
    if random.random() < 0.15:
        files["nonterminals.txt"] = ["#nonterm:names", "#nonterm:places"]
    return write_tables(folder, files)


def _in_a_line(change):
    def damage(content, random):
        lines = content.splitlines(keepends=True) or [b""]
        at = random.randrange(len(lines))
        lines[at] = change(lines[at], random)
        return b"".join(lines)

    return damage


def _in_a_field(change):
    def in_line(line, random):
        field = random.choice([*re.finditer(rb"[^\s:]+", line)] or [re.match(b"", line)])
        return line[: field.start()] + change(field[0], random) + line[field.end() :]

    return _in_a_line(in_line)


def _swap_lines(content, random):
    lines = content.splitlines(keepends=True)
    return b"".join(random.sample(lines, len(lines)))


MECHANICAL = {
    "crlf": lambda content, random: content.replace(b"\n", b"\r\n"),
    "one crlf": _in_a_line(lambda line, random: line.replace(b"\n", b"\r\n")),
    "cr for newline": lambda content, random: re.sub(rb"\r?\n", b"\r", content),
    "bom": lambda content, random: b"\xef\xbb\xbf" + content.removeprefix(b"\xef\xbb\xbf"),
    "no final newline": lambda content, random: content.rstrip(b"\n"),
    "blank line": _in_a_line(lambda line, random: line + random.choice([b"\n", b" \n"])),
    "odd space": _in_a_line(lambda line, random: line.replace(b" ", random.choice("\xa0\u3000\f").encode(), 1)),
    "tab": _in_a_line(lambda line, random: line.replace(b" ", b"\t", 1)),
    "trailing space": _in_a_line(lambda line, random: line.replace(b"\n", b" \n")),
}
"""Faults of saving, which leave every word and phone as it was."""
DAMAGE = MECHANICAL | {
    "indent": _in_a_line(lambda line, random: b" " + line),
    "repeat line": _in_a_line(lambda line, random: line + line),
    "drop line": _in_a_line(lambda line, random: b""),
    "join lines": _in_a_line(lambda line, random: line.replace(b"\n", b" ")),
    "shuffle": _swap_lines,
    "drop field": _in_a_field(lambda field, random: b""),
    "other field": _in_a_field(lambda field, random: random.choice(TOKENS).encode()),
    "extra field": _in_a_field(lambda field, random: field + b" " + random.choice(TOKENS).encode()),
    "latin-1": _in_a_field(lambda field, random: field + b"\xe9"),
    "cut": lambda content, random: content[: random.randrange(len(content) + 1)],
    "empty": lambda content, random: b"",
    "remove": lambda content, random: None,
}


def damage(folder, random, kinds=DAMAGE, count=1):
    """Gives what was done."""
    done = []
    for _ in range(count):
        path = random.choice(sorted(path for path in Path(folder).rglob("*") if path.is_file()))
        kind = random.choice(["cut", "empty", "remove"] if path.suffix == ".fst" else list(kinds))
        content = kinds[kind](path.read_bytes(), random)
        path.unlink() if content is None else path.write_bytes(content)
        done.append(f"{kind} in {path.name}")
    return done
