"""Transcripts against the lexicon, and lang directories against each other."""

from kaldi_doctor.logs.command_templates import check_command
from kaldi_doctor.logs.signature import MessageRole, Signature

SIGNATURES = [
    Signature(
        "word-undefined",
        ["sym2int.pl: undefined symbol {word} (in position", 'Symbol "{word}" is not mapped to any integer'],
        "a word or phone[, {word},] is not in the symbol table: it is out of vocabulary (OOV), or the unknown word "
        "given to prepare_lang.sh is missing from the lexicon",
        "add it to lexicon.txt and run utils/prepare_lang.sh again, or map unknown words with --map-oov",
        commands=[check_command("lists the unknown words", "--lang {lang}")],
        caught_by="oov-words",
    ),
    Signature(
        "oov-word-undefined",
        ["OOV symbol {word} not defined"],
        "the word that stands for unknown (OOV) words[, {word},] is not in words.txt",
        "add it to lexicon.txt, spelled as given to utils/prepare_lang.sh, and run that again",
    ),
    Signature(
        "words-replaced",
        ["Replaced {words:n} instances of OOVs with"],
        "transcripts hold words that the lexicon lacks[ ({words} in the first job)][, such as {word}]; they were "
        "replaced by the out-of-vocabulary (OOV) word",
        "match case and punctuation to the lexicon, or add the frequent words to it",
        commands=[check_command("gives their share", "--lang {lang}")],
        role=MessageRole.CAUTION,
        effect="that speech trains the garbage model instead of its phones",
        caught_by="oov-words",
        details=["sym2int.pl: replacing {word} with"],
    ),
    Signature(
        "dictionary-invalid",
        ["--> ERROR: {fault:t}", "--> ERROR validating dictionary directory"],
        "the dictionary or lang directory is invalid[: {fault}]",
        "correct lexicon.txt and the phone lists (each phone listed once, no repeated or empty lines), delete a stale "
        "lexiconp.txt, and run utils/prepare_lang.sh again",
    ),
    Signature(
        "arpa-invalid",
        ["ERROR (arpa2fst[{:t}:{:n}) line {line:n} [{:t}]: {fault:t}", "\\data\\ section missing or empty"],
        "the ARPA language model is empty or malformed[: {fault}][ (line {line})]",
        "build the language model again, and read the output of the tool that writes it",
    ),
    Signature(
        "phones-differ",
        ["phone symbol tables {one} and {other} are not compatible"],
        "two phone sets differ[, {one} and {other}]: the lang directory was rebuilt after the model or alignments",
        "use the lang directory that the model was trained with, rebuild this one with prepare_lang.sh "
        "--phone-symbol-table, or train again from the first model",
    ),
    Signature(
        "model-mismatch",
        [
            "Likely graph/model mismatch",
            "transition.pdf_id >= 0 && transition.pdf_id < num_pdfs",
            "TransitionModel::TupleToTransitionState, tuple not found",
            "Mismatch in number of pdfs",
            "nnet_output.NumCols() == den_graph.NumPdfs()",
            "trans_id != 0 && static_cast<size_t>(trans_id) < id2state_.size()",
            "Word-id {:n} not in symbol table",
            "int2sym.pl: integer {:n} not in symbol table",
        ],
        "the model does not match the tree, graph, alignments or words.txt used with it; one of them is stale",
        "make the graph, alignments or egs again with this model's own tree and lang directory",
    ),
]
