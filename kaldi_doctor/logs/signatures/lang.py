"""Dictionaries, lang directories, and the words of transcripts that they lack."""

from kaldi_doctor.logs.command_templates import CommandTemplate, check_command, lang_command
from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature

_DICTIONARY = ["ERROR validating dictionary directory {dict} (see", "*Error validating directory {dict}*"]
_CHECK_DICTIONARY = CommandTemplate("kaldi-doctor check {dict}", "lists all faults of the dictionary, with their lines")

SIGNATURES = [
    Signature(
        "word-undefined",
        ["sym2int.pl: undefined symbol {word} (in position {position:n}"],
        "a word or phone[, {word},] is not in the symbol table",
        [
            PossibleCause(
                "it is the unknown word given to utils/prepare_lang.sh, and the lexicon lacks it",
                "it is the second argument of that script",
                "give it a line in lexicon.txt, spelled the same and with a noise phone, delete lexiconp.txt, and run "
                "the script again; or pass an unknown word that the lexicon has",
                when=lambda fields: fields.get("position", "1") == "1",
            ),
            PossibleCause(
                "a transcript holds a word that is out of vocabulary (OOV)",
                "text has it and lexicon.txt has not",
                "add it to lexicon.txt and run utils/prepare_lang.sh again, or give sym2int.pl --map-oov",
                "oov-words",
                when=lambda fields: "preparing" not in fields or fields.get("position") != "1",
            ),
        ],
        commands=[
            check_command("lists the unknown words", "--lang {lang}")._replace(
                when=lambda fields: "preparing" not in fields
            )
        ],
        clues={"preparing": ["prepare_lang.sh", "validating dictionary directory"]},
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
        "lexicons-differ",
        [
            "ERROR: {one}.txt and {other}.txt have different number of lines",
            "ERROR: {one}.txt and {other}.txt mismatch at line",
        ],
        "the dictionary has two lexicons that differ[, {one}.txt and {other}.txt]: utils/prepare_lang.sh wrote one "
        "from the other, and only one has been edited since",
        "delete the stale one, which is usually lexiconp.txt, and run utils/prepare_lang.sh again",
        commands=[_CHECK_DICTIONARY],
        caught_by="dict-lexicons-differ",
        details=_DICTIONARY,
        hides=["dictionary-invalid"],
    ),
    Signature(
        "phone-unlisted",
        ['ERROR: phone "{phone}" is not in {{, non}}silence'],
        "the lexicon or extra_questions.txt uses a phone[, {phone},] that neither phone list has",
        [
            PossibleCause(
                "the phone was left out of the lists, or is spelled differently there",
                "it is a phone",
                "add it to nonsilence_phones.txt, or to silence_phones.txt if it stands for silence or noise",
            ),
            PossibleCause(
                "it is no phone, but a probability or the second part of a word with a space",
                "its line of lexicon.txt is not one word followed by phones",
                "correct that line; a lexicon with probabilities must be called lexiconp.txt",
            ),
        ],
        commands=[_CHECK_DICTIONARY],
        caught_by="dict-phone-unknown",
        details=_DICTIONARY,
        hides=["dictionary-invalid"],
    ),
    Signature(
        "lexicon-empty",
        ["found no pronunciations in lexicon file"],
        "the lexicon is empty, which the validator does not notice",
        "read the output of the step that writes lexicon.txt. Once that has words, delete lexiconp.txt, and run "
        "utils/prepare_lang.sh again",
        commands=[_CHECK_DICTIONARY],
        caught_by="dict-file-missing",
        details=["validating dictionary directory {dict}]"],
        hides=["word-undefined"],
    ),
    Signature(
        "dictionary-invalid",
        ["--> ERROR: {fault:t}", "--> ERROR validating dictionary directory"],
        "the dictionary[ in {dict}] is invalid[: {fault}]",
        "correct what that line names, delete lexiconp.txt if utils/prepare_lang.sh wrote it, and run it again",
        commands=[_CHECK_DICTIONARY, CommandTemplate("kaldi-doctor fix {dict}", "mends the mechanical ones")],
        details=_DICTIONARY,
    ),
    Signature(
        "lang-invalid",
        ["--> ERROR: {fault:t}"],
        "the lang directory is invalid[: {fault}]",
        "make it again in an empty folder with utils/prepare_lang.sh, and G.fst with utils/format_lm.sh; its files "
        "must not be edited or copied one by one. If Kaldi's programs are not on PATH, the validator's checks fail too",
        commands=[lang_command("lists all its faults")],
        needs=["validate_lang.pl", "--> ERROR (see error messages above)", "error validating output"],
        clues={"dictionary": ["ERROR validating dictionary"]},
        confirmed_by=lambda fields: "dictionary" not in fields,
        role=MessageRole.SYMPTOM,
        hides=["dictionary-invalid"],
    ),
]
