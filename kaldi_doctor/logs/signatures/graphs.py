"""Language models, the building of decoding graphs, and models that do not fit them."""

import re

from kaldi_doctor.logs.command_templates import lang_command
from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.template import Fields

_FORMAT_LM = "make G.fst with utils/format_lm.sh"


def _is_of_lang(fields: Fields) -> bool:
    return bool(re.search(r"/(G|L|L_disambig)\.fst$", fields.get("path", "")))


SIGNATURES = [
    Signature(
        "arpa-invalid",
        [
            "ERROR (arpa2fst[{:t}:{:n}) line {line:n} [{:t}]: {fault:t}",
            "\\data\\ section missing or empty",
            "Arpa file did not contain the beginning-of-sentence symbol",
        ],
        "the ARPA language model is empty or malformed[: {fault}][ (line {line})]",
        "look at the start of the file. It must be plain text with a \\data\\ section, counts that are right, and both "
        "<s> and </s>. If it is empty, read the output of the tool that wrote it. arpa2fst takes no compressed file",
    ),
    Signature(
        "lm-text-too-small",
        [
            "one of required modified KneserNey count-of-counts is zero",
            "one of modified KneserNey discounts is negative",
            "Could not calculate Kneser-Ney discounts",
        ],
        "the text is too small or too repetitive for Kneser-Ney smoothing, so no language model is written",
        "use more text or a lower order, or another smoothing: -wbdiscount in SRILM, --discount_fallback in KenLM",
    ),
    Signature(
        "fst-text-malformed",
        ["Bad number of columns{:t}line = {line:n}", "bad line in symbol table file: {text:t}"],
        "a line[, number {line},] of a symbol table or a text FST has the wrong number of columns[: '{text}']",
        "a symbol table has a symbol and a number on each line. Look for a word that is empty or holds a space, and "
        "for a binary file in place of the text",
    ),
    Signature(
        "lm-words-skipped",
        ["skipped: word '{word}' not in symbol table"],
        "the language model has words that words.txt lacks[, such as {word}], and their n-grams were left out of G.fst",
        "a few are normal. If common words are among them, give the lexicon and the language model the same spelling "
        "and case; arpa2fst --max-arpa-warnings=-1 lists them all",
        role=MessageRole.CAUTION,
        effect="these words can never be recognised",
    ),
    Signature(
        "symbol-undefined",
        [
            'Symbol "{word}" is not mapped to any integer arc {}label, symbol table = {table},',
            'Symbol "{word}" is not mapped to any integer',
        ],
        "the text of an FST, such as a grammar, holds a symbol[, {word},] that its symbol table[, {table},] lacks",
        "spell it as the table does, or add it to the lexicon and run utils/prepare_lang.sh again. If it looks the "
        "same in both, look for a carriage return or a byte-order mark with `cat -A`",
    ),
    Signature(
        "not-determinizable",
        [
            "FST was not functional -> not determinizable",
            "Determinization aborted since",
            "--> ERROR: fail to determinize",
        ],
        "the graph cannot be determinized: one sequence of input symbols gives different words, or loops without end",
        [
            PossibleCause(
                "the lexicon lacks the disambiguation symbols that set homophones apart",
                "the command composes L.fst and not L_disambig.fst, or the lexicon FST is of your own making",
                "use the L_disambig.fst that utils/prepare_lang.sh makes",
            ),
            PossibleCause(
                "G.fst is ambiguous, or has back-off arcs without the symbol #0",
                "`fstdeterminizestar G.fst /dev/null` fails or never ends",
                f"{_FORMAT_LM}; for a grammar of your own, remove its epsilons and give each arc the same input and "
                "output word",
            ),
        ],
        hides=["dictionary-invalid", "lang-invalid"],
    ),
    Signature(
        "decoding-graph-empty",
        [
            "it looks like the result in {graph} is empty",
            "no phone symbols: probably input FST was empty",
            "fst->Start() != fst::kNoStateId",
            "start_state != fst::kNoStateId",
        ],
        "the decoding graph[, {graph},] is empty: no word sequence of G.fst has a pronunciation in L_disambig.fst",
        [
            PossibleCause(
                "G.fst is empty or has no final state, because making the language model failed",
                "`fstinfo G.fst` shows no arcs or no final states",
                f"mend the language model, and {_FORMAT_LM}",
                "lang-fst-unusable",
            ),
            PossibleCause(
                "G.fst was made with another words.txt", "it has arcs", f"{_FORMAT_LM} from this lang directory"
            ),
            PossibleCause(
                "mkgraph.sh reused what an earlier, failed run had left",
                "the error stays after G.fst is mended",
                "delete the folder tmp in the lang directory, and the graph directory",
            ),
        ],
        commands=[lang_command("examines G.fst")],
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "fst-of-other-type",
        [
            "FST not of type {wanted}, found {found}:",
            'FST not of type "{wanted}"',
            "FST with arc type {found} is not supported",
        ],
        "an FST[, {path},] is stored as another type[, {found},] than the program reads",
        "convert it with `fstconvert --fst_type=vector`; its arc type must be standard, which `fstinfo` shows",
        details=["Could not read fst from {path}"],
        caught_by="lang-fst-unusable",
        caught_when=_is_of_lang,
        hides=["fst-unreadable"],
    ),
    Signature(
        "fst-unreadable",
        ["error reading FST header from {path}", "Could not read fst from {path}"],
        "a file[, {path},] is not a whole FST in binary form",
        [
            PossibleCause(
                "it is empty or cut short, because the step that wrote it failed",
                "`ls -l` shows it to be empty or too small",
                "run that step again, and read its output",
            ),
            PossibleCause(
                "it is text, or a file of another kind",
                "it is not empty",
                "compile a text FST with fstcompile, or an ARPA model with arpa2fst; check the order of the arguments",
            ),
        ],
        caught_by="lang-fst-unusable",
        caught_when=_is_of_lang,
        role=MessageRole.SYMPTOM,
        when=lambda fields: re.fullmatch(r"[^ |]*[./][^ |]*", fields.get("path", "")),
        downstream=True,
    ),
    Signature(
        "fst-not-sorted",
        [
            "1st argument cannot match on output labels",
            "1st argument not output label sorted",
            "ERROR: {path} is not ilabel sorted",
        ],
        "the arcs of an FST[, {path},] are not sorted for composition",
        "sort G.fst with `fstarcsort --sort_type=ilabel`, and a lexicon FST with `--sort_type=olabel`",
        caught_by="lang-fst-unsorted",
        caught_when=_is_of_lang,
        hides=["dictionary-invalid", "lang-invalid"],
    ),
    Signature(
        "openfst-option",
        ["SetFlags: Bad option: {option}"],
        "an OpenFst program does not know the option[ {option}]: the script was written for another version of OpenFst",
        "put the OpenFst that Kaldi was built with first on PATH, or change the option in the script. Since OpenFst "
        "1.8, fstproject takes --project_type=output in place of --project_output=true",
    ),
    Signature(
        "phone-not-in-model",
        ["TopologyForPhone(), phone {phone:n} not covered", "CreateArc, invalid ilabel supplied"],
        "the lang directory has a phone[, number {phone},] that the acoustic model lacks: phones were added or "
        "renumbered after the model was trained",
        "compare the phones.txt beside the model with that of the lang directory. Write new words with the model's "
        "phones and run utils/prepare_lang.sh with --phone-symbol-table, or train again with the new phones",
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
            "context-dependency object could not produce an answer",
            "AddTransitionProbs: invalid symbol",
        ],
        "the model does not match the tree, graph or alignments used with it; one of them is stale",
        "make the graph, alignments or egs again with this model's own tree and lang directory",
    ),
    Signature(
        "word-id-unknown",
        ["Word-id {number:n} not in symbol table", "int2sym.pl: integer {number:n} not in symbol table"],
        "a symbol's number[, {number},] is not in the symbol table: the table is not the one that the graph, lattices "
        "or alignments were made with",
        "for words, use the words.txt in the graph's directory; if the lexicon has changed, build G.fst and the graph "
        "again. Alignments hold transition ids, which ali-to-phones turns into the numbers of phones.txt",
    ),
    Signature(
        "model-of-other-kind",
        ['Expected token "{wanted}", got instead "{found}"', "Expected <DiagGMM>, got {found}"],
        "a model file is of another kind than the program reads[: it holds {found} where {wanted} is expected]",
        [
            PossibleCause(
                "the program is for another family of models",
                "only one of gmm-info, nnet-am-info, nnet3-am-info and nnet3-info can read the file",
                "use that family's scripts and programs: steps/decode.sh is for GMMs, and steps/nnet3/decode.sh for "
                "nnet3 and chain models",
            ),
            PossibleCause(
                "the model was written by a newer Kaldi than this one",
                "the right family's program fails too",
                "update Kaldi",
            ),
            PossibleCause(
                "the arguments are in the wrong order", "the info program reads it", "compare them with the usage"
            ),
        ],
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "model-from-newer-kaldi",
        [
            "Expected token </{component}>, got <{found}>",
            "Unknown component type {component}",
            "Unknown component-type {component}",
        ],
        "the network has a component[, {component},] or a field of one[, {found},] that this Kaldi does not know",
        "update and rebuild Kaldi: the model was written by a newer version, or by a fork. If the error is about a "
        "config of your own, check the spelling of the type",
    ),
    Signature(
        "fst-type-unknown",
        ["Unknown FST type {kind} (arc type", "GenericRegister::GetEntry: {kind}-fst.so"],
        "this OpenFst cannot load an FST's type[, {kind}]",
        "add OpenFst's folder lib/fst to LD_LIBRARY_PATH; the types olabel_lookahead and ngram need a build with "
        "--enable-lookahead-fsts and --enable-ngram-fsts",
    ),
    Signature(
        "openfst-versions-mixed",
        ["SymbolTable::Read: Read failed: standard input"],
        "an OpenFst program cannot read the FST that the program before it in the pipe wrote",
        [
            PossibleCause(
                "they were built with different versions of OpenFst, as when OpenGrm's ngramread is from elsewhere",
                "`ldd` shows different libfst files for them",
                "build both with the OpenFst in Kaldi's tools; extras/install_opengrm.sh does that for OpenGrm",
            ),
            PossibleCause("the first program failed", "it fails on its own too", "mend the error that it prints"),
        ],
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "word-boundaries-mismatch",
        ["broken lattice or mismatched model or wrong --reorder option", "was not specified in word-boundary file"],
        "the lattices do not fit the model or word_boundary.int with which their words are aligned",
        "use the final.mdl that decoded them, and the word_boundary.int of its lang directory. Without phones that "
        "mark their position in the word, use lattice-align-words-lexicon",
        role=MessageRole.SYMPTOM,
        harmless_in_success=True,
    ),
]
