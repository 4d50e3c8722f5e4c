"""Spellings that split a word in two are named, and the ordinary writing of many languages is not."""

import random
import subprocess
import unicodedata
from collections import Counter
from pathlib import Path

import pytest
from content_support import found, named, speech, write_speech
from support import speaker_tables, write_tables

from kaldi_doctor.tables.characters import is_utf8, offsets_of, pairs_of, unusual_characters
from kaldi_doctor.tables.reader import parse_table

SENTENCES = {
    "french": "où est le café près de l'hôtel, s'il vous plaît",
    "german": "er sagte „groß“ und ging über die Straße",
    "czech": "VÝŠKA JE ÚŽASNÁ a náš vůz píše váš…",
    "portuguese": "ELA DISSE “IRMÃ” E «ATÉ AMANHÃ» não",
    "vietnamese": "tôi học tiếng Việt ở trường",
    "yoruba": "ẹ́ kú àárọ̀ ọ̀rẹ́ mi",
    "ipa": "ˈθɪŋk aβlaɾ χa ʃʼə",
    "russian": "всё ещё купил iPhoneом в Googleа и «SMSку» Сёма",
    "ukrainian": "Рік тому СІМ днів її м'яч",
    "chechen": "кIант дIа вахара",
    "greek": "το νερό είναι κρύο στο YouTube",
    "persian": "من می\u200cخواهم کتاب\u200cها را بخوانم",
    "pashto": "زه سړی يم سړي دې",
    "arabic": "أَنَا أُحِبُّ القراءة أيضا ﷺ",
    "hindi": "मैं ज़रूर office जाऊँगा क्\u200dया",
    "tamil": "நான் போகிறேன் கொடு",
    "thai": "น้ำที่นี่เย็น",
    "korean": "나는 학교에 갑니다",
    "japanese": "ＮＨＫのニュースが１０時です <sp>",
    "chinese": "我买了A股和T恤，还有iPhone。",
    "english": "AT&T and R&D; 5 μg of TNFα",
}


def with_text(*transcripts):
    utts = [f"s{number % 2}-{number}" for number in range(len(transcripts))]
    lines = sorted(f"{utt} {words}" for utt, words in zip(utts, transcripts))
    return write_tables("data", speaker_tables(utts) | {"text": lines})


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("language", SENTENCES)
def test_ordinary_writing_passes_in_either_form(language, form):
    assert named(with_text(*[unicodedata.normalize(form, SENTENCES[language])] * 60)) == {}


@pytest.mark.parametrize(("usual", "rare"), [("NFC", "NFD"), ("NFD", "NFC")])
@pytest.mark.parametrize("language", ["french", "vietnamese", "russian", "greek", "arabic", "tamil", "korean"])
def test_the_rarer_unicode_form_is_named_and_can_be_converted(language, usual, rare):
    common, odd = (unicodedata.normalize(form, SENTENCES[language]) for form in (usual, rare))
    (finding,) = found(folder := with_text(odd, common, common, common))
    assert (finding.code, finding.ids) == ("unicode-forms-mixed", ["s0-0"])
    subprocess.run(finding.commands[0], check=True)
    assert (folder / "text").read_text(encoding="utf-8").count(common) == 4


@pytest.mark.parametrize(
    ("code", "faulty", "usual"),
    [
        ("unicode-forms-mixed", "καλ\u1f71", "καλ\u03ac"),
        ("unicode-forms-mixed", "Vi\u00ea\u0323t", "Vi\u1ec7t"),
        ("unicode-forms-mixed", "\u095bरा", "ज\u093cरा"),
        ("unicode-forms-mixed", "حب\u064f\u0651", "حب\u0651\u064f"),
        ("look-alike-letters", "the w\u043eman", "a man"),
        ("look-alike-letters", "th\u0435 end", "the да"),
        ("look-alike-letters", "мoлоко", "вода"),
        ("look-alike-letters", "ещ\u00eb", "вода"),
        ("look-alike-letters", "вiн", "вона і"),
        ("look-alike-letters", "λόγoς", "νερό"),
        ("look-alike-letters", "don’t", "don't"),
        ("look-alike-letters", "\u0643تاب", "\u06a9تاب"),
        ("letter-variants", "ｈｅｌｌｏ", "hello"),
        ("letter-variants", "看ＮＢＡ", "看NBA"),
        ("letter-variants", "ﬁne", "day"),
        ("letter-variants", "\u2f00个", "一个"),
        ("letter-variants", "ｶﾒﾗ", "カメラ"),
        ("letter-variants", "\ufedb\ufe98\ufe8e\ufe8f", "كتاب"),
        ("html-entities", "it&#39;s", "it is"),
        ("html-entities", "caf&eacute;", "tea"),
        ("text-garbled", "donâ€™t", "do not"),
        ("text-garbled", "caf√©", "café"),
        ("text-garbled", "привет".encode().decode("cp1251"), "привет"),
        ("text-garbled", "中国".encode().decode("cp1252"), "中国"),
    ],
)
def test_a_split_spelling_is_named(code, faulty, usual):
    ids = named(with_text(usual, faulty, usual, usual))
    assert ids[code] == {"s1-1"} == set().union(*ids.values())


def test_ids_are_not_spellings():
    utts = ["jo\u00e3o-1", "w\u043eman&amp;-1", "ｘ-1"]
    assert named(write_tables("data", speaker_tables(utts) | {"text": sorted(f"{u} joa\u0303o" for u in utts)})) == {}


def test_tokenised_text_keeps_its_escapes():
    assert named(with_text(*["it &apos;s &quot; so &quot;"] * 30, "caf&eacute;")) == {"html-entities": {"s0-30"}}


@pytest.mark.parametrize("stray", ["★", "я", "@", "😀", "\ue001", "。"])
def test_a_stray_stands_out_among_thousands_of_rare_ideographs(stray):
    ordinary = {"s00-a": ("你好𠮷", 1), "s00-b": ("你好 λα", 1), "s00-c": ("<unk>你好OK", 1)}
    corpus = speech(script="chinese") | ordinary | {"s00-x": (f"你{stray}好", 1)}
    assert named(write_speech("data", corpus)) == {"stray-characters": {"s00-x"}}


@pytest.mark.parametrize("seed", range(60))
def test_characters_are_counted_and_located_as_python_does(seed):
    rng = random.Random(seed)
    letters = rng.sample("ab\x7f\x07éüяёक़語你好😀𠮷" + "".join(map(chr, range(0x3B1, 0x3C9))), rng.randint(2, 38))
    said = "id " + "".join(rng.choices(letters + ["語"] * (seed % 3 * 30), k=300)) + "\n"
    table, wanted = parse_table(Path("text"), said.encode()), set(rng.choices(letters, k=seed))
    offsets = [len(said[:at].encode()) for at in range(len(said))]
    assert unusual_characters(table) == Counter(each for each in said if not " " <= each <= "~" and each != "\n")
    assert offsets_of(table, wanted).tolist() == [offset for offset, each in zip(offsets, said) if each in wanted]
    pairs, seconds = {}, {"é", *(each for each in wanted if not each.isascii())}
    for at in range(1, len(said)):
        if said[at - 1] in letters[:9] and said[at] in seconds:
            pairs.setdefault(said[at - 1 : at + 1], []).append(offsets[at])
    assert {pair: at.tolist() for pair, at in pairs_of(table, letters[:9], seconds).items()} == pairs
    for _ in range(20):
        content = bytearray(said.encode())
        content[rng.randrange(3, len(content) - 1)] = rng.randrange(0x70, 0x100)
        counted = unusual_characters(parse_table(Path("text"), bytes(content)), ideographs=bool(seed % 2))
        assert (counted is not None) == is_utf8(content)


@pytest.mark.parametrize(
    ("usual", "written", "is_fault"),
    [
        ("он с нами", "возьми c собой", True),
        ("it is a day", "\u0430 woman said", True),
        ("он с нами", "это витамин C", False),
        ("он с нами", "язык c или java", False),
        ("он не дома", "нажми на c", False),
    ],
)
def test_a_whole_word_may_be_of_look_alikes(usual, written, is_fault):
    assert named(with_text(written, usual, usual)) == ({"look-alike-letters": {"s0-0"}} if is_fault else {})


@pytest.mark.parametrize("stray", ["★", "の", "\ue000"])
def test_strays_show_in_a_small_chinese_corpus(stray):
    corpus = speech(30, "chinese") | {"s00-x": (f"我们{stray}好", 1)}
    assert named(write_speech("data", corpus)) == {"stray-characters": {"s00-x"}}
