"""`kaldi-doctor explain`."""

import click

from kaldi_doctor.cli.output import Output, output_options


@click.command("explain", epilog="Example: kaldi-doctor explain exp/chain/tdnn")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@output_options
def command(paths: tuple[str, ...], output: Output) -> None:
    """Name the root cause in a log file or an experiment directory.

    A PATH of - reads pasted text from standard input. Logs that a "job failed, log is in" line points to are
    read too. For a run that succeeded, it totals the utterances and egs that were left out.
    """
    from kaldi_doctor.logs.explain import explain
    from kaldi_doctor.render.explain import explanation_lines

    output.finish(explain(*paths), explanation_lines)
