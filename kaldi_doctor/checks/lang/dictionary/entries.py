"""The entries of one lexicon."""

import re
from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.lang.dictionary.contents import NONSILENCE, SILENCE, STOPS, Dictionary, Lexicon
from kaldi_doctor.checks.lang.dictionary.phone_lists import PHONE_UNKNOWN
from kaldi_doctor.checks.lang.kinds import LEXICONS, PLAIN, WITH_PROBABILITIES
from kaldi_doctor.checks.offers import unused_path
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed, quoted
from kaldi_doctor.tables.arrays import Ints, flags_at
from kaldi_doctor.tables.column import Column

WORD_RESERVED = Rule(
    "dict-word-reserved",
    "error",
    "The lexicon has <s>, </s>, <eps> or #0 as a word. prepare_lang.sh adds these itself.",
    effect=STOPS,
    advice="kaldi-doctor fix DIR",
)
NO_PHONES = Rule(
    "dict-word-without-phones",
    "error",
    "A line of the lexicon has a word and no phones.",
    effect=STOPS,
    advice="add the pronunciation, or remove the line, which makes the word unknown",
)
BAD_PROBABILITY = Rule(
    "dict-bad-probability",
    "error",
    "A number in lexiconp.txt or lexiconp_silprob.txt is missing or out of range.",
    effect="prepare_lang.sh stops",
    advice="after each word, write a probability above 0 and at most 1, with a decimal point",
)
ENTRY_REPEATED = Rule(
    "dict-entry-repeated",
    "error",
    "A word has the same pronunciation on two lines.",
    effect=STOPS,
    advice="kaldi-doctor fix DIR",
)
ENTRY_DOUBLED = Rule(
    "dict-entry-doubled",
    "warning",
    "A word has the same pronunciation on two lines, which differ in spacing or probability, so Kaldi accepts them.",
    effect="L.fst gets two equal paths for the word",
    advice="kaldi-doctor fix DIR",
)
NUMBERED_VARIANTS = Rule(
    "dict-numbered-variants",
    "warning",
    "Further pronunciations are written as word(2), as in CMUdict.",
    effect="each becomes a word of its own, so the plain word never gets that pronunciation",
    advice="remove the numbers; Kaldi takes several lines with the same word",
)
PHONE_UNUSED = Rule(
    "dict-phone-unused",
    "note",
    "No pronunciation has a phone of nonsilence_phones.txt.",
    effect="its model gets no training data, and building the tree warns of it",
    advice="remove it from the list, unless words with it are to be added later",
)
NO_UNKNOWN_WORD = Rule(
    "dict-no-unknown-word",
    "note",
    "No word of the lexicon looks like the unknown word, which is the second argument of prepare_lang.sh.",
    effect="prepare_lang.sh stops if the word that it is given is not in the lexicon",
    advice="add a line such as `<unk> spn`, with spn in silence_phones.txt",
)
RULES = (
    *(WORD_RESERVED, NO_PHONES, BAD_PROBABILITY, ENTRY_REPEATED, ENTRY_DOUBLED),
    *(NUMBERED_VARIANTS, PHONE_UNUSED, NO_UNKNOWN_WORD),
)

_RESERVED = Column.of(["<s>", "</s>", "<eps>", "#0"])
_USUAL_UNKNOWN_WORDS = Column.of(["<unk>", "<UNK>", "[unk]", "[UNK]", "<oov>", "<OOV>", "UNK", "<SPOKEN_NOISE>"])
_NUMBERED = re.compile(r"(.+)\(\d+\)")
_COMMENT_MARKS = (";;", "#", "//")
_PHONES_TO_DIAGNOSE = 200


def check_entries(dictionary: Dictionary, lexicon: Lexicon) -> Iterator[Finding]:
    table = lexicon.table
    if len(rows := reserved_rows(lexicon)):
        hint = Hint("remove those lines", dictionary.fix_command())
        yield table.finding(WORD_RESERVED, rows, f"Kaldi reserves {listed(table.keys.take(rows), 4)}", hint=hint)
    is_bad = np.zeros(len(table), bool)
    for values, limit in zip(lexicon.numbers, (np.nextafter(1, 2), 1, np.inf, np.inf)):
        is_bad |= ~((values > 0) & (values < limit))
    if len(rows := np.flatnonzero(is_bad & (table.field_counts > 1))):
        yield _bad_numbers(lexicon, rows)
    if len(rows := np.flatnonzero((lexicon.phone_counts == 0) & (~is_bad | (table.field_counts == 1)))):
        message = f"{counted(len(rows), 'word')} without phones: {listed(table.keys.take(rows))}"
        yield table.finding(NO_PHONES, rows, message)
    if dictionary.has_phone_lists and (lexicon.phone_places < 0).any():
        yield _unknown_phones(dictionary, lexicon)
    yield from _repeats(dictionary, lexicon)
    yield from _numbered_variants(dictionary, lexicon)


def reserved_rows(lexicon: Lexicon) -> Ints:
    keys = lexicon.table.keys
    rows = np.flatnonzero(keys.starts_with(b"<") | keys.starts_with(b"#"))
    return rows[_RESERVED.find(keys.take(rows)) >= 0]


def _bad_numbers(lexicon: Lexicon, rows: Ints) -> Finding:
    table = lexicon.table
    message = f"{counted(len(rows), 'line')} with a missing or impossible probability: {quoted(table.rows[rows[0]])}"
    hint = None
    if table.name != WITH_PROBABILITIES:
        hint = "after each word, write a probability up to 1, a probability of silence below 1 and two factors above 0"
    elif np.isnan(lexicon.numbers[0]).all() and not any(character.isdigit() for character in table.field(1)[0][:1]):
        hint = f"a lexicon without probabilities must be called {PLAIN}"
    return table.finding(BAD_PROBABILITY, rows, message, hint=hint)


def _unknown_phones(dictionary: Dictionary, lexicon: Lexicon) -> Finding:
    table, is_unknown = lexicon.table, lexicon.phone_places < 0
    tokens, rows = lexicon.phones.take(is_unknown), lexicon.rows_of_phones(is_unknown)
    phones = tokens.take(tokens.first_rows() == np.arange(len(tokens)))
    rows = np.flatnonzero(flags_at(rows, len(table)))
    message = (
        f"{counted(len(phones), 'phone')} in neither phone list, on {counted(len(rows), 'line')}: {listed(phones, 8)}; "
        f"the first is in {quoted(table.rows[rows[0]])}"
    )
    return table.finding(PHONE_UNKNOWN, rows, message, hint=_why_unknown(dictionary, lexicon, phones, rows))


def _why_unknown(dictionary: Dictionary, lexicon: Lexicon, phones: Column, rows: Ints) -> str | None:
    if lexicon.table.name == PLAIN and (lexicon.table.numbers() > 0).all():
        return f"every word is followed by a number; a lexicon with probabilities must be called {WITH_PROBABILITIES}"
    sample, known = list(phones[:_PHONES_TO_DIAGNOSE]), set(dictionary.phones)
    if sample[0] == "#":
        return "Kaldi's lexicons have no comments; remove each # and the rest of its line"
    if all(word.startswith(_COMMENT_MARKS) for word in lexicon.table.keys.take(rows[:_PHONES_TO_DIAGNOSE])):
        return "Kaldi's lexicons have no comments; remove those lines"
    in_lower_case = {phone.lower() for phone in known}
    if all(phone.lower() in in_lower_case for phone in sample):
        return "the lists have these phones in another case; write them alike"
    if all(phone.rstrip("0123456789") in known for phone in sample):
        return f"the lists have these phones without the digit; remove the digits, or add the phones to {NONSILENCE}"
    if all(_is_word_with_spaces(lexicon.table.rows[row], known) for row in rows[:_PHONES_TO_DIAGNOSE]):
        return "Kaldi ends a word at its first space, and not at the tab; join its parts with _, in the transcripts too"
    return None


def _is_word_with_spaces(line: str, phones: set[str]) -> bool:
    word, tab, pronunciation = line.partition("\t")
    return bool(tab) and len(word.split()) > 1 and phones.issuperset(pronunciation.split())


def has_other_numbers(lexicon: Lexicon, row: int) -> bool:
    """Whether a repeat differs from the first line of its entry in a probability."""
    return any(values[row] != values[lexicon.repeats[row]] for values in lexicon.numbers)


def disputed_entries(dictionary: Dictionary) -> set[bytes]:
    """Those that some lexicon repeats with another probability. Only the owner knows which line to keep."""
    return {
        entry
        for lexicon in dictionary.lexicons
        for entry in lexicon.entries(np.array([row for row in lexicon.repeats if has_other_numbers(lexicon, row)], int))
    }


def _repeats(dictionary: Dictionary, lexicon: Lexicon) -> Iterator[Finding]:
    if not lexicon.repeats:
        return
    table, repeats = lexicon.table, np.array(list(lexicon.repeats))
    involved = np.flatnonzero(flags_at(np.append(repeats, list(lexicon.repeats.values())), len(table)))
    lines = table.lines.take(involved).raws()
    if table.name == WITH_PROBABILITIES and not dictionary.has(PLAIN):
        # prepare_lang.sh cuts the probabilities out to make lexicon.txt, and validates that too.
        lines = [re.sub(rb"(\S+\s+)\S+\s+", rb"\1", line, count=1) for line in lines]
    is_exact = flags_at(involved[Column.of(lines).first_rows() != np.arange(len(lines))], len(table))[repeats]
    disputed = disputed_entries(dictionary)
    for rule, rows in ((ENTRY_REPEATED, repeats[is_exact]), (ENTRY_DOUBLED, repeats[~is_exact])):
        if len(rows):
            more = f"; {len(rows):,} lines in all are repeats" if len(rows) > 1 else ""
            message = f"{quoted(table.rows[rows[0]])} repeats line {table.line(lexicon.repeats[int(rows[0])])}{more}"
            hint = Hint("remove the repeats", dictionary.fix_command())
            if disputed.issuperset(lexicon.entries(rows)):
                hint = Hint("the lines have different probabilities; keep one of them, in each lexicon")
            yield table.finding(rule, rows, message, hint=hint)


def _numbered_variants(dictionary: Dictionary, lexicon: Lexicon) -> Iterator[Finding]:
    table = lexicon.table
    rows = np.flatnonzero(table.keys.ends_with(b")"))
    stems = Column.of(match[1] if (match := _NUMBERED.fullmatch(word)) else "" for word in table.keys.take(rows))
    if len(rows) and len(rows := rows[table.keys.find(stems) >= 0]):
        paths = [dictionary.path / name for name in LEXICONS if dictionary.has(name)]
        ending = max(unused_path(path.with_name(f"{path.name}.bak")).suffix for path in paths)
        hint = Hint(
            f"unless the transcripts have these numbers too, remove them, keeping a copy that ends in {ending}",
            ["perl", f"-i{ending}", "-pe", r"s/^(\s*\S+)\(\d+\)(?=\s)/$1/", *paths],
        )
        message = f"{counted(len(rows), 'word')} numbered as variants: {listed(table.keys.take(rows))}"
        yield table.finding(NUMBERED_VARIANTS, rows, message, hint=hint)


def check_use(dictionary: Dictionary, lexicon: Lexicon) -> Iterator[Finding]:
    """What the lexicon as a whole lacks."""
    if not (table := dictionary.get(NONSILENCE)) or not dictionary.has_phone_lists or (lexicon.phone_places < 0).any():
        return
    if any(np.isnan(values).any() for values in lexicon.numbers):
        return  # a phone may stand in the place of a number
    silences, places = len(dictionary.symbols(SILENCE)), dictionary.phones.find(table.words)
    is_said = np.zeros(len(dictionary.phones), bool)
    is_said[lexicon.phone_places] = True
    # Phones on one line share their statistics, so only a line that is wholly unused gets none.
    if len(rows := np.flatnonzero(~np.logical_or.reduceat(is_said[places], table.first_words))):
        message = f"no word has {listed(table.keys.take(rows), 8)}"
        yield table.finding(PHONE_UNUSED, rows, message)
    has_noise_word = is_said[:silences].any()
    if not has_noise_word and (_USUAL_UNKNOWN_WORDS.find(lexicon.table.keys) < 0).all():
        message = "there is no word such as <unk>, and no word has a silence phone"
        yield NO_UNKNOWN_WORD.finding(message, file=lexicon.table.path, table=lexicon.table.name)
