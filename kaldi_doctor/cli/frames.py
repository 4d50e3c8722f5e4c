from pathlib import Path

import click

from kaldi_doctor.cli.output import Output, echo_lines, output_options
from kaldi_doctor.cli.reading import reading_options
from kaldi_doctor.cli.requirements import toolkit_option
from kaldi_doctor.lengths.frames import Frames
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.render.frames import frames_table, remark_lines
from kaldi_doctor.repair.frames import frames


@click.command("frames", epilog="Example: kaldi-doctor frames data/train --feat-config conf/mfcc.conf")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--write", is_flag=True, help="Also store utt2num_frames, utt2dur and frame_shift in DIR.")
@toolkit_option
@reading_options("headers", speed_perturb=True)
@output_options
def command(directory: Path, write: bool, toolkit: str | None, settings: ReadSettings, output: Output) -> None:
    """Print an `utterance frames` line for each utterance of DIR.

    The counts come from the features if there are any, else from the audio and segments, else from utt2num_frames or
    utt2dur. Their source and any findings go to standard error.
    """
    output.finish(frames(directory, settings, write=write, toolkit=toolkit), _print, remarks_on_stderr=True)


def _print(result: Frames) -> list[str]:
    """The table goes out as bytes, since a million lines take long as text."""
    with click.open_file("-", "wb") as stdout:
        stdout.write(frames_table(result))
        stdout.flush()
    echo_lines(remark_lines(result), err=True)
    return []
