"""OpenSpeech, FunASR, Lua fairseq and nslt."""

import re

from kaldi_doctor.logs.signature import Signature
from kaldi_doctor.logs.template import Fields

_NSLT = ["iterator_utils", "nslt", "PyFunc", "pyfunc", "py_func", "get_number_of_frames", "IteratorGetNext"]
_NOT_FOUND = ["No such file or directory: {source:t}", "cannot find the path specified: {source:t}"]


def _source(fields: Fields) -> Fields:
    """The name without Python's b'' around it."""
    return {"source": re.sub(r"^b'", "", fields["source"]).partition("'")[0]} if "source" in fields else {}


SIGNATURES = [
    Signature(
        "openspeech-empty-validation",
        ["ZeroDivisionError"],
        "the validation set is empty, so Lightning divides by a loader of length zero: OpenSpeech splits its manifest "
        "by position, and one with too few lines (620000 or fewer for KsponSpeech) all goes to training",
        "delete the manifest so that it is rebuilt from the whole corpus, or lower the TRAIN_NUM and VALID_NUM "
        "constants in lit_data_module.py to fit it; `kaldi-doctor batches openspeech MANIFEST` shows the split",
        effect="training stops before its first step",
        caught_by="openspeech-manifest-short",
        needs=["1.0 / len(dataloader)", "openspeech", "_reset_eval_dataloader"],
    ),
    Signature(
        "openspeech-manifest-line",
        ["values to unpack (expected 3", "invalid literal for int() with base 10: ''"],
        "a manifest line is blank or lacks one of its three tab-separated fields: audio path, text and token ids",
        "correct or remove it; `kaldi-doctor batches openspeech MANIFEST` gives the line",
        caught_by="loader-line-malformed",
        needs=["lit_data_module.py", "openspeech"],
    ),
    Signature(
        "openspeech-audio-invalid",
        ["{id} is not Valid!!"],
        "audio files are missing or unreadable[, such as {id}]",
        "correct dataset_path or the manifest; `kaldi-doctor batches openspeech MANIFEST` lists them",
        effect="OpenSpeech trains on 1000 frames of zeros with the real transcript",
        caught_by="loader-audio-unusable",
    ),
    Signature(
        "funasr-batch-halved",
        ["b * t: {padded:n} > {budget:n}, drop half data", "drop half data"],
        "FunASR drops half of a batch, several times over, when its real padded frames[ ({padded})] exceed "
        "batch_size[ ({budget})]: source_len in the jsonl is missing or understates the real length, or one utterance "
        "is over the budget",
        "regenerate the jsonl so that source_len is in 10 ms frames (scp2jsonl), and filter long audio or raise "
        "batch_size; `kaldi-doctor batches funasr JSONL` compares source_len with the audio",
        effect="training goes on, but silently loses that data",
        caught_by="funasr-batch-halved",
    ),
    Signature(
        "funasr-batch-empty",
        ["ERROR: data is empty!"],
        "every example of a batch was rejected: its audio is missing, its text too long, or its frames exceed "
        "batch_size, which counts frames and is too small",
        "raise batch_size to thousands with batch_type=token, and check the audio paths; "
        "`kaldi-doctor batches funasr JSONL` tells which",
        effect="FunASR trains on noise, or stops with an IndexError",
        caught_by="funasr-examples-replaced",
    ),
    Signature(
        "manifest-not-json",
        ["JSONDecodeError: {fault:t}"],
        "a manifest or another file is not valid JSON[ ({fault})]: it has a blank line or a byte-order mark, or "
        "was cut short",
        "correct or remove the line, or write the manifest again",
        in_toolkit={"FunASR": "`kaldi-doctor batches funasr JSONL` gives the line"},
        caught_by="loader-line-malformed",
        caught_when=lambda fields: fields.get("toolkit") == "FunASR",
    ),
    Signature(
        "fairseq-counts-differ",
        ["inconsistent index data size"],
        "the source and target of one set have different numbers of sentences (lines), so the parallel corpus is "
        "misaligned; BPE or cleaning changed the line count of one side, and sentence length plays no part",
        "compare both sides with wc -l, restore the pairing, and run fairseq preprocess again; "
        "`kaldi-doctor batches fairseq-lua DIR` gives the counts",
        effect="training stops before its first step",
        caught_by="parallel-counts-differ",
    ),
    Signature(
        "fairseq-source-too-long",
        ["srcIndex < srcSelectDimSize", "data.lua:{:n}: bad argument #2 to 'narrow'"],
        "a sentence does not fit the model: it is longer than the 1022 tokens that the position embeddings allow, or "
        "it is empty",
        "remove very long and empty sentence pairs, or train with -maxsourcelen; "
        "`kaldi-doctor batches fairseq-lua DIR` gives the lines",
        caught_by="fairseq-source-too-long",
        needs=["cutorch", "luajit", "/lua/"],
    ),
    Signature(
        "nslt-text-as-source",
        _NOT_FOUND,
        "a sentence[, '{source}',] is opened as a folder: the source file holds transcripts (gloss text) where nslt "
        "needs a list of video frame folders",
        "pass --src=sign with one frame folder per line, and delete the hparams file in out_dir, which overrides it; "
        "`kaldi-doctor batches nslt` checks the lists",
        caught_by="nslt-text-as-source",
        needs=[*_NSLT, "listdir", "gloss", "tensorflow"],
        when=lambda fields: re.fullmatch(r"[^/\\]+ [^/\\]+", _source(fields).get("source", "")),
        derive=_source,
        hides=["file-missing", "nslt-folder-missing", "audio-missing"],
    ),
    Signature(
        "nslt-folder-missing",
        _NOT_FOUND,
        "a frame folder of the source list does not exist[, {source}]; the shipped lists begin with a placeholder path",
        "write the real path of the frames into the .sign lists; `kaldi-doctor batches nslt` checks them",
        caught_by="loader-file-missing",
        derive=_source,
        needs=["get_number_of_frames", "listdir(src)", "<PATH_TO", "IteratorGetNext"],
        hides=["file-missing", "audio-missing"],
    ),
    Signature(
        "nslt-frames-unreadable",
        ["'NoneType' object has no attribute 'astype'", "could not be broadcast together with shapes"],
        "a frame is not a readable 227x227 image, or its folder's line lacks the final slash",
        "end each line of the .sign lists with /, and resize the frames; `kaldi-doctor batches nslt` checks them",
        caught_by="nslt-frames-unreadable",
        needs=[*_NSLT, "read_video"],
    ),
]
