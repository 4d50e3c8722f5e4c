"""train.py's options on any command. The forecasting package reads them, and is loaded only if some are given."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from kaldi_doctor.cli.output import Callback

_HELP = [
    ("--recipe 'SCRIPT [its options]'", "Read all of the following from a recipe script, running nothing."),
    ("--egs.chunk-width LIST", "Chunk widths in frames, such as 140,100,160."),
    ("--trainer.num-chunk-per-minibatch RULE", "Minibatch sizes, such as 128,64."),
    ("--trainer.frames-per-iter N", "Frames in one archive."),
    ("--egs.opts TEXT", "Options of get_egs.sh. The last one counts."),
    ("...", "Every other option of train.py or of the chosen trainer, under its own name and default."),
    ("--lat-nj N", "The lattices' job count, before --lat-dir exists. In egs, also --nj."),
    ("--per-utt", "The lattices are split by utterance."),
    ("--model-left-context N", "The network's context, before --dir has configs/vars."),
    ("--model-right-context N", "The same for the right context."),
    ("--ivectors", "The egs hold ivectors, before --feat.online-ivector-dir exists."),
    ("--lengths-from-vad", "For x-vectors, count only the frames that vad.scp marks as speech."),
    ("--kaldi-date YYYY-MM-DD", "Replay the Kaldi of that day."),
]


class ChainCommand(click.Command):
    """The `cls` of a command that has `@chain_arguments`."""

    ignore_unknown_options = True

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from kaldi_doctor.forecasting.trainers import TRAINERS

        super().format_options(ctx, formatter)
        scripts = ", ".join(dict.fromkeys(trainer.script for trainer in TRAINERS.values()))
        choice = (
            f"--trainer-script [{'|'.join(TRAINERS)}]",
            f"The trainer to forecast. Naming its script does too: {scripts}.",
        )
        with formatter.section("Chain options"):
            formatter.write_dl([*_HELP, choice])


def chain_arguments(metavar: str) -> Callback:
    """Take all positional arguments and unknown options, in any order.

    The command receives `paths`, a list of Path, and `chain`, a ChainOptions, or None if no chain option is given.
    """

    def decorate(callback: Callback) -> Callback:
        @click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar=metavar)
        @functools.wraps(callback)
        def with_chain(*, words: Sequence[str], **others: Any) -> Any:
            if not any(word.startswith("-") or word.endswith((".py", ".sh")) for word in words):
                return callback(paths=list(map(Path, words)), chain=None, **others)
            from kaldi_doctor.forecasting.command_line import chain_options, split_command_line

            own = [name[2:] for option in click.get_current_context().command.params for name in option.opts]
            paths, args = split_command_line(words, own)
            return callback(paths=list(map(Path, paths)), chain=chain_options(args) if args else None, **others)

        return with_chain

    return decorate
