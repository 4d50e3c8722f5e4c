"""A small dictionary, and the lang directory that prepare_lang.sh would make of it, written without Kaldi."""

import struct
from pathlib import Path

from support import write_tables

LEXICON = ["fish f ih sh", "moon m uw n", "moon m uw m", "shin sh ih n", "shoe sh uw", "oo uw", "<unk> spn"]
SILENCE, SPEECH = ["sil", "spn"], ["f", "ih", "m", "n", "sh", "uw"]
POSITIONS = {"": "nonword", "_B": "begin", "_E": "end", "_I": "internal", "_S": "singleton"}
HMM = "<State> 0 <PdfClass> 0 <Transition> 0 0.75 <Transition> 1 0.25 </State>\n<State> 1 </State>"


def write_dictionary(folder="dict", **changes):
    """A change is the content of NAME.txt, or None for no such file."""
    files = {"lexicon": LEXICON, "silence_phones": SILENCE, "nonsilence_phones": SPEECH, "optional_silence": ["sil"]}
    return write_tables(
        folder, {f"{name}.txt": lines for name, lines in (files | changes).items() if lines is not None}
    )


def with_probabilities(lines, numbers="1.0\t"):
    return [line.replace(" ", f" {numbers}", 1) for line in lines]


def fst_bytes(arcs, finals=(0,), sort_by=None, states=None):
    """Each arc is (source, target, input, output). `sort_by` is the index of the label to sort by."""
    count = 1 + max([*finals, *(state for arc in arcs for state in arc[:2])], default=-1)
    content = struct.pack("<ii6si8s", 2125659606, 6, b"vector", 8, b"standard")
    content += struct.pack("<iiQqqq", 2, 0, 3, 0 if count else -1, count if states is None else states, 0)
    for state in range(count):
        own = sorted((arc for arc in arcs if arc[0] == state), key=lambda arc: arc[sort_by] if sort_by else 0)
        content += struct.pack("<fq", 0 if state in finals else float("inf"), len(own))
        content += b"".join(struct.pack("<iifi", read, written, 0, target) for _, target, read, written in own)
    return content


def placed(phones):
    return (
        [f"{phones[0]}_S"]
        if len(phones) == 1
        else [f"{phones[0]}_B", *(f"{p}_I" for p in phones[1:-1]), f"{phones[-1]}_E"]
    )


def write_lang(folder="lang", lexicon=LEXICON):
    entries = [(word, placed(phones)) for word, *phones in map(str.split, lexicon)]
    sets = [[phone + end for end in POSITIONS if end or phone in SILENCE] for phone in SILENCE + SPEECH]
    silence, speech = ([phone for line in lines for phone in line] for lines in (sets[:2], sets[2:]))
    phones = {name: n for n, name in enumerate(["<eps>", *silence, *speech, "#0", "#1"])}
    words = {name: n for n, name in enumerate(["<eps>", *sorted({word for word, _ in entries}), "#0", "<s>", "</s>"])}
    single = {"silence": silence, "context_indep": silence, "nonsilence": speech}
    single |= {"optional_silence": ["sil"], "disambig": ["#0", "#1"]}
    lists = single | {"sets": list(map(" ".join, sets)), "roots": [f"shared split {' '.join(line)}" for line in sets]}
    lists["extra_questions"] = [" ".join(silence)]
    lists["word_boundary"] = [f"{phone} {POSITIONS.get(phone[-2:], 'nonword')}" for phone in silence + speech]
    lists["align_lexicon"] = [" ".join([word, word, *said]) for word, said in [("<eps>", ["sil"]), *entries]]
    files = {"oov.txt": ["<unk>"], "oov.int": [words["<unk>"]], "phones/wdisambig.txt": ["#0"]}
    files |= {"phones/wdisambig_words.int": [words["#0"]], "phones/wdisambig_phones.int": [phones["#0"]]}
    for name, lines in lists.items():
        files[f"phones/{name}.txt"] = lines
        files[f"phones/{name}.int"] = [
            " ".join(str((words | phones).get(f, f)) for f in line.split()) for line in lines
        ]
    files |= {f"phones/{name}.csl": [":".join(files[f"phones/{name}.int"])] for name in single}
    for name, table in (("words", words), ("phones", phones)):
        files[f"{name}.txt"] = [f"{symbol} {number}" for symbol, number in table.items()]
    covered = " ".join(str(phones[phone]) for phone in silence + speech)
    files["topo"] = ["<Topology>", "<TopologyEntry>", "<ForPhones>", covered, "</ForPhones>", HMM]
    files["topo"] += ["</TopologyEntry>", "</Topology>"]
    arcs, free = [(0, 0, phones["sil"], 0)], 1
    for word, said in entries:
        states = [0, *range(free, free + len(said) - 1), 0]
        free += len(said) - 1
        arcs += [(*states[at : at + 2], phones[p], 0 if at else words[word]) for at, p in enumerate(said)]
    files["L.fst"] = fst_bytes(arcs, sort_by=3)
    files["L_disambig.fst"] = fst_bytes([*arcs, (0, 0, phones["#0"], words["#0"])], sort_by=3)
    return write_tables(folder, files)


def edit(path, old, new):
    content = Path(path).read_text()
    assert old in content
    Path(path).write_text(content.replace(old, new, 1))
