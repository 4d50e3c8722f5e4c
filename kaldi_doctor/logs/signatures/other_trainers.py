"""Where x-vector training, plain nnet3 training and chain2 stop, in ways that chain training does not."""

from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.signatures.egs import FORECAST
from kaldi_doctor.logs.signatures.training import MERGING, NO_MINIBATCH, has_egs, merging

_LONG_ENOUGH = (
    "leave out the utterances that are shorter than the longest chunk with `kaldi-doctor filter --min-frames`, or "
    "lower --max-frames-per-chunk; `kaldi-doctor egs --trainer-script xvector` with the script's options names the "
    "speakers"
)
_ALLOCATION_ENDS = {"ended": ["allocate_egs.py: finished generating", "Traceback (most", "code error:", "bad line in"]}
_STOPPED = ["; signal {:n}) at", "Ended (code 137)", "Ended (code 143)", "with status 137", "with status 143", "Killed"]

SIGNATURES = [
    Signature(
        "chunk-longer-than-utterance",
        ["code error: length > utt-length"],
        "allocate_egs.py drew an utterance that is too short for the archive's chunk[, which has up to {most} frames]",
        _LONG_ENOUGH,
        effect="no x-vector egs are made",
        details=["--max-frames-per-chunk={most:n}"],
    ),
    Signature(
        "allocation-stopped",
        ["allocate_egs.py', '", "Killed ( sid/nnet3/xvector/allocate_egs.py"],
        "allocate_egs.py was stopped before it had drawn its chunks",
        [
            PossibleCause(
                "a speaker has no utterance as long as the chunk, so the script searched for ever",
                "its memory did not grow",
                _LONG_ENOUGH,
                caught_by="speaker-without-chunk",
            ),
            PossibleCause(
                "it ran out of memory, as it holds every chunk of every archive",
                "dmesg or sacct shows that",
                "ask for more memory, or lower --num-repeats",
            ),
        ],
        effect="no x-vector egs are made",
        needs=_STOPPED,
        clues=_ALLOCATION_ENDS,
        confirmed_by=lambda fields: "ended" not in fields,
        hides=["allocation-unfinished", "killed"],
    ),
    Signature(
        "allocation-unfinished",
        ["allocate_egs.py', '"],
        "allocate_egs.py has not finished. It searches for ever, without a message, if a speaker has no utterance as "
        "long as the chunk",
        f"wait, if its memory still grows. Otherwise stop it, and {_LONG_ENOUGH}",
        role=MessageRole.CAUTION,
        effect="get_egs.sh waits for it",
        caught_by="speaker-without-chunk",
        clues=_ALLOCATION_ENDS,
        confirmed_by=lambda fields: "ended" not in fields,
    ),
    Signature(
        "allocation-option",
        [
            "Exception: --{option}-per-chunk is invalid",
            "Exception: --frames-per-iter is invalid",
            "Exception: --num-repeats should have a minimum",
        ],
        "allocate_egs.py refuses an option of the x-vector egs",
        "give chunks of at least 2 frames, a --max-frames-per-chunk that is no lower than the minimum, at least 1,000 "
        "for --frames-per-iter and --frames-per-iter-diagnostic, and at least one repeat",
        effect="no x-vector egs are made",
        caught_by="option-value",
    ),
    Signature(
        "chunk-longer-than-features",
        ["Unable to create examples for utterance {id}. Requested chunk size of {wanted:n} but"],
        "some features[, such as those of {id},] are shorter than utt2num_frames says, so their x-vector egs are lost",
        "write utt2num_frames again from these features, with `kaldi-doctor frames {dir} --write`",
        role=MessageRole.CAUTION,
        caught_by="data-unfit-for-egs",
    ),
    Signature(
        "too-few-for-nnet3",
        ["number of utterances {count:n} in your training data is too small versus --num-utts-subset={size:n}"],
        "the directory has too few utterances[ ({count})]: the egs script needs over four times --num-utts-subset"
        "[, {size}]",
        f"add data, or lower it with --egs.opts '--num-utts-subset 20'; {FORECAST} finds a value that works",
        effect="no egs are made",
        caught_by="too-few-for-subsets",
    ),
    Signature(
        "targets-unfit",
        ["Mismatch between num-targets provided to script vs configs", "KeyError: 'num_targets'"],
        "num_targets in configs/vars is missing, or is not the dimension of the targets",
        "append `num_targets=N` to configs/vars, with the dimension of the network's output, and give "
        "--use-dense-targets true for matrices and false for lists of classes",
        effect="the trainer stops before making egs",
        caught_by="targets-unfit",
    ),
    Signature(
        "egs-in-both-forms",
        ["valid_diagnostic.scp exist.This script expects only one of them"],
        "the egs have their diagnostics both as .egs and as .scp, which a raw trainer refuses",
        "leave --generate-egs-scp out of --egs.opts, or remove valid_diagnostic.scp",
        caught_by="option-value",
        hides=["file-missing"],
    ),
    Signature(
        "output-dimension",
        ["output dimension (num-classes) mismatch for '{output}': {found:n} (nnet) vs. {wanted:n} (egs)"],
        "the network's output has another dimension[, {found},] than the egs have classes[, {wanted}]",
        "size the output layer by the tree's pdfs, the targets or the speakers. For x-vectors, count the lines of "
        "spk2utt: pdf2num is too short if all the utterances of the last speaker are held out",
        effect="the first iteration stops",
        caught_by="network-output",
    ),
    Signature(
        "shrink-too-large",
        ["proportional-shrink={shrink:n} is too large"],
        "the proportional shrink[, {shrink},] times the learning rate and the number of jobs reaches one half",
        f"lower --trainer.optimization.proportional-shrink or the learning rate; {FORECAST} finds a value that works",
        effect="the trainer stops before that iteration",
        caught_by="shrink-too-large",
    ),
    Signature(
        "plain-no-minibatch",
        [NO_MINIBATCH],
        "the archive's[ {egs}] egs fill no minibatch[ of size {sizes}], so all are discarded: only egs of one width "
        "merge, and there are too few of each[ ({by_type})]",
        "add smaller sizes[, as in {smaller},] to --trainer.optimization.minibatch-size or "
        "--trainer.rnn.num-chunk-per-minibatch, or make larger archives with --trainer.samples-per-iter or, for "
        f"x-vectors, --num-repeats; iteration 0 halves the sizes. {FORECAST} tests a change beforehand",
        effect="the trainer gets no input and aborts",
        caught_by="training-without-minibatch",
        needs=["nnet3-train --", "(nnet3-train["],
        when=has_egs,
        details=MERGING,
        derive=merging,
        hides=["no-minibatch"],
    ),
    Signature(
        "priors-no-minibatch",
        [NO_MINIBATCH],
        "the priors are computed in minibatches of 128, whatever the options say, and the[ {egs}] egs of this archive "
        "are too few of each width[ ({by_type})] to fill one",
        f"make larger archives with --trainer.samples-per-iter, or use one chunk width; {FORECAST} tests a change "
        "beforehand. To keep the trained model, run the command of this log with a smaller --minibatch-size",
        effect="the run stops, although all iterations are done",
        caught_by="priors-without-minibatch",
        needs=["nnet3-compute-from-egs"],
        when=has_egs,
        details=MERGING,
        derive=merging,
        hides=["no-minibatch", "embeddings-empty"],
    ),
    Signature(
        "combine-refuses-sizes",
        ["Could not parse option --minibatch-size=1:{sizes}"],
        "combine puts `1:` in front of the minibatch option[, {sizes}], which is then no rule: it starts with a range, "
        "or has `=` in it",
        "give a list of sizes such as 256,128,64, and resume with --stage at the last iteration",
        effect="no final model is written, although all iterations are done",
        caught_by="combine-refuses-sizes",
        hides=["training-option", "combine-no-minibatch"],
    ),
    Signature(
        "chunks-not-counted",
        ["num_input_frames/num_chunks: division by 0"],
        "get_raw_egs.sh counted no chunks: it cannot read an average chunk length that is a whole number under 100",
        "give --frames-per-chunk a second width, or one of at least 100",
        effect="no info.txt is written, so process_egs.sh stops",
        caught_by="chunks-not-counted",
        hides=["file-missing"],
    ),
    Signature(
        "too-few-egs-to-split",
        ["to be smaller than the number of lines ({lines:n}) in"],
        "there are too few egs for the pieces into which chain2 splits them",
        "lower --num-blocks or raise --frames-per-job of randomize_egs.sh, so that each block has an eg for each scp "
        f"file; if process_egs.sh stopped, lower its --nj. {FORECAST} finds values that work",
        effect="the egs are not finished",
        caught_by="too-few-egs-to-split",
        needs=["chain2/process_egs.sh", "chain2/randomize_egs.sh"],
        hides=["more-jobs-than-utterances"],
    ),
    Signature(
        "chain2-no-minibatch",
        [NO_MINIBATCH],
        "the scp file's[ {egs}] egs fill no minibatch[ of size {sizes}], so all are discarded: only egs of one chunk "
        "width merge, and there are too few of each[ ({by_type})]",
        f"add smaller sizes to --minibatch-size[, as in {{smaller}}], or raise --frames-per-job. {FORECAST} tests a "
        "change beforehand",
        effect="the trainer gets no input and aborts",
        caught_by="training-without-minibatch",
        needs=["nnet3-chain-train2"],
        when=has_egs,
        details=MERGING,
        derive=merging,
        hides=["no-minibatch"],
    ),
    Signature(
        "chain2-combine-no-minibatch",
        [NO_MINIBATCH],
        "combine merges the[ {egs}] egs of the training subset in minibatches of 64, whatever --minibatch-size says, "
        "and there are too few of each width[ ({by_type})]",
        f"raise --num-utts-subset of process_egs.sh, and run it and randomize_egs.sh again; {FORECAST} finds a value "
        "that works",
        effect="no final.mdl is written, although all iterations are done",
        caught_by="combine-without-minibatch",
        needs=["nnet3-chain-combine2"],
        when=has_egs,
        details=MERGING,
        derive=merging,
        hides=["no-minibatch", "combine-no-minibatch"],
    ),
    Signature(
        "nothing-to-combine",
        ["multilingual_eg_opts: unbound variable", "Usage: nnet3-chain-combine [options]"],
        "train.sh came to combine without a model, as after under 2 iterations, or without having run an iteration",
        "raise --num-epochs or lower the job counts; when resuming, give a --stage before the last iteration",
        effect="no final.mdl is written",
        caught_by=("nothing-to-combine", "no-iterations"),
        needs=["nnet3-chain-combine2", "multilingual_eg_opts"],
        hides=["wrong-arguments", "option-required"],
    ),
]
