"""X-vector training: sid/nnet3/xvector/get_egs.sh, and then steps/nnet3/train_raw_dnn.py on its egs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import listed
from kaldi_doctor.forecasting import failures, nnet3_faults, xvector_faults
from kaldi_doctor.forecasting.adjustments import Adjustment
from kaldi_doctor.forecasting.cost import SupervisionBytes
from kaldi_doctor.forecasting.egs_logs import shuffle_log
from kaldi_doctor.forecasting.inputs.network import read_context
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.inputs.xvector_data import read_voiced_lengths, require_tables
from kaldi_doctor.forecasting.replay.behaviour import ScriptBehaviour, given_or
from kaldi_doctor.forecasting.replay.egs_dir import Egs
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.replay.xvector_egs import drawn_egs
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.forecasting.trainer import JobLog, LogLine, RunContext, ShellScript
from kaldi_doctor.forecasting.trainers.nnet3 import FrameLevelTrainer
from kaldi_doctor.forecasting.xvector_options import EGS_SCRIPT_OPTIONS, XVECTOR_OPTIONS, XvectorOptions, xvector
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.tables.arrays import Ints

_DRAWS_AGAIN = date(2021, 1, 4)
"""Before this day, allocate_egs.py stopped when it drew an utterance shorter than the chunk."""
_OPEN_FILES = 508
_FOR_OTHER_EGS = ("egs.opts", "feat.cmvn-opts", "targets-scp", "trainer.samples-per-iter")

SPEAKER_HELD_OUT = Rule(
    "speaker-held-out",
    "warning",
    "In x-vector training, all the utterances of a speaker are held out",
    effect="the network never learns that speaker. If it is the last one, pdf2num is too short, so an output layer "
    "that is sized from it, as in Kaldi's recipes, does not fit the egs and training dies",
    advice="leave out the speakers with few utterances, or lower --num-heldout-utts",
)


def _held_out_speakers(run: ReplayedRun) -> Ints:
    speakers = run.corpus.speaker_of
    return np.setdiff1d(speakers[run.held.valid], np.flatnonzero(np.bincount(speakers[~run.held.is_valid])))


def _lacks_last_speaker(run: ReplayedRun) -> bool:
    order = run.corpus.speakers_in_order
    return bool(run.training) and order[~run.held.is_valid].max() < run.corpus.num_speakers - 1


class XvectorTrainer(FrameLevelTrainer):
    name = "xvector"
    script = "train_raw_dnn.py"
    shell_scripts = (
        ShellScript(
            "xvector/get_egs.sh", EGS_SCRIPT_OPTIONS, ("feat-dir", "egs.dir"), {"cmd": "egs.cmd", "stage": "egs.stage"}
        ),
    )
    egs_script = "get_egs.sh"
    egs_program = "nnet3-xvector-get-egs"
    options = XVECTOR_OPTIONS
    needs_transcripts = False
    stand_ins = ("lengths-from-vad",)
    defaults = XvectorOptions()
    cuts_subsets = False
    fewest_remakes = 0
    failure_modes = (
        failures.SUBSETS_NOT_FILLED,
        xvector_faults.ALLOCATION_OPTIONS,
        xvector_faults.ENDLESS_SEARCH,
        xvector_faults.UNFIT_EGS,
        xvector_faults.TOO_FEW_ARCHIVES,
        *nnet3_faults.PREPARING,
        *nnet3_faults.STARTING,
        xvector_faults.SHORT_IN_TRAINING,
        xvector_faults.STARVED_JOB,
        xvector_faults.SHORT_IN_COMBINE,
        *nnet3_faults.FINISHING,
    )
    other_rules = (SPEAKER_HELD_OUT,)
    widths_name = "shortest and longest chunk"
    targets_phrase = "the data has {:,} speakers"

    def unused_options(self, options: ChainOptions) -> Iterator[str]:
        for name, value in dict(options.given).items():
            if name in _FOR_OTHER_EGS and value:
                yield f"train_raw_dnn.py does not use --{name} with egs that it has not made"

    def assumed_defaults(self, options: ChainOptions) -> Iterator[str]:
        yield "allocate_egs.py runs under Python 3.7 or later; earlier ones draw other chunks"

    def read_lengths(self, inputs: RunInputs, measured: Measurements) -> None:
        if xvector(inputs.options).lengths_from_vad:
            read_voiced_lengths(inputs, measured)
        require_tables(inputs, measured)

    def require_inputs(self, inputs: RunInputs) -> None:
        super().require_inputs(inputs)
        options = inputs.options
        if not options.egs_dir:
            inputs.require("--egs.dir is the folder that get_egs.sh writes")
        if options.ivector_dir or options.ivectors:
            inputs.require("no ivectors are given, as x-vector egs hold none")

    def read_context(self, inputs: RunInputs) -> None:
        read_context(inputs, usual=0)

    def read_supervision(self, inputs: RunInputs, reader: MediaReader | None, *, everything: bool) -> None:
        inputs.corpus = replace(inputs.corpus, pdfs=inputs.corpus.num_speakers)
        inputs.options = replace(inputs.options, ivectors=False)

    def behaviour(self, options: ChainOptions) -> ScriptBehaviour:
        held_out = given_or(options.num_utts_subset, 100)
        return (
            super()
            .behaviour(options)
            ._replace(
                hold_out="no-groups",
                subset_utts=held_out,
                train_subset_utts=held_out,
                fewest_utts=held_out + 1,
                splits_data=False,
                fewest_frames=xvector(options).least_width,
            )
        )

    def make_egs(self, run: ReplayedRun, members: list[Ints]) -> Egs:
        return drawn_egs(run.corpus, xvector(run.options), run.held)

    def work(self, egs: Egs) -> int:
        return xvector_faults.work(egs)

    def supervision_bytes(self, options: ChainOptions) -> SupervisionBytes:
        return SupervisionBytes(on_disk=0, in_memory=0)

    def conditions(self, run: ReplayedRun) -> Iterator[str]:
        yield from super().conditions(run)
        if _lacks_last_speaker(run) and not run.corpus.network:
            yield f"the network has an output for each of the {run.corpus.num_speakers:,} speakers"
        files = -(-len(run.training.egs.archives) // len(run.training.egs.jobs)) if run.training else 0
        if files > _OPEN_FILES:
            yield f"a job of get_egs.sh may keep {files:,} archives open at once"
        if run.options.kaldi_date < _DRAWS_AGAIN and run.corpus.frames.min() < xvector(run.options).most_width:
            yield "no utterance shorter than its chunk is drawn, which stops this Kaldi's allocate_egs.py"

    def against_waste(self, run: ReplayedRun) -> Iterator[Adjustment]:
        yield from super().against_waste(run)
        if run.speech and run.speech.share(run.speech.not_drawn) > 0.25:
            yield from xvector_faults.more_repeats(run)

    def eg_widths(self, run: ReplayedRun) -> tuple[int, ...]:
        options = xvector(run.options)
        return options.least_width, options.most_width

    def stated_widths(self, run: ReplayedRun) -> tuple[int, ...]:
        return self.eg_widths(run)

    def too_short_for(self, run: ReplayedRun) -> str:
        return "the chunks of every archive"

    def hint_for_short_utterances(self, context: RunContext) -> Hint:
        return Hint("lower --min-frames-per-chunk, or join short utterances with utils/data/combine_short_segments.sh")

    def remarks(self, context: RunContext) -> Iterator[Finding]:
        _, inputs, run = context
        if run.training and len(names := inputs.speakers.take(_held_out_speakers(run))):
            is_last = _lacks_last_speaker(run)
            last = ", and that includes the last speaker" if is_last else ""
            yield SPEAKER_HELD_OUT.finding(
                f"every utterance of {listed(names)} is held out{last}",
                file=inputs.directory,
                ids=names,
                space="speaker",
                severity="warning" if is_last else "note",
            )

    def egs_logs(self, context: RunContext, egs: Egs) -> Iterator[JobLog]:
        if context.trainer.failures(context.run)[:1] in (
            [xvector_faults.ENDLESS_SEARCH],
            [xvector_faults.ALLOCATION_OPTIONS],
        ):
            return
        names = [f"train_create_examples.{number}" for number in range(1, len(egs.jobs) + 1)]
        names += ["train_subset_create_examples.1", "valid_create_examples.1"]
        for name, job in zip(names, [*egs.jobs, egs.train_subset_job, egs.valid_job]):
            yield JobLog(
                name, [LogLine(self.egs_program, f"Finished generating examples, wrote {job.egs} examples")], True
            )
        for number, count in enumerate(egs.archives.sum(axis=1), 1):
            yield shuffle_log(context, f"shuffle.{number}", count)

    def egs_info(self, run: ReplayedRun, egs: Egs) -> Mapping[str, object]:
        options = xvector(run.options)
        return {
            "num_frames": egs.planned_frames // options.num_repeats,
            "frames_per_eg": 1,
            "left_context": 0,
            "right_context": options.least_width,
            "num_diagnostic_archives": options.diagnostic_archives,
        }


TRAINERS = [XvectorTrainer()]
