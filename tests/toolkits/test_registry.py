import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ask, run, write_tables

import kaldi_doctor
from kaldi_doctor.toolkits.registry import TOOLKIT_MODULES

TOY = """
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.toolkits.batching.adapter import ToolkitAdapter
from kaldi_doctor.toolkits.batching.batches import Batches
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.counting import count_split
from kaldi_doctor.toolkits.batching.loader_options import LoaderOptions, option_field

TOO_FEW = Rule("toy-too-few", "error", "There is no full batch.", effect="Toy stops", advice="add lines")


@dataclass(frozen=True, kw_only=True)
class ToyOptions(LoaderOptions):
    lines_per_batch: int = option_field(2, "The lines in a toy batch.", 1)


def forecast_toy(source, options):
    builder, count = ForecastBuilder("Toy"), len(Path(source).read_text().splitlines())
    if count < options.lines_per_batch:
        builder.add_fatal(TOO_FEW.finding("too few lines", file=source))
    batches = Batches.of_size(np.arange(count), options.lines_per_batch)
    builder.splits["train"] = count_split(np.ones(count, bool), [batches], None)
    return builder.forecast()


ADAPTER = ToolkitAdapter(
    summary="Toy. INPUT is any text.", example="a.txt", options=ToyOptions, forecast=forecast_toy, rules=[TOO_FEW]
)
"""


def test_a_toolkit_takes_one_new_file_and_one_line(tmp_path):
    # `python -m` takes the copy in the working directory before the installed package.
    package = shutil.copytree(Path(kaldi_doctor.__file__).parent, tmp_path / "kaldi_doctor")
    registry = (package / "toolkits/registry.py").read_text()
    listed = registry.replace("TOOLKIT_MODULES = {\n", 'TOOLKIT_MODULES = {\n    "toy": "toy",\n')
    write_tables(package / "toolkits", {"toy.py": TOY, "registry.py": listed})
    write_tables(tmp_path, {"a.txt": ["a", "b", "c"]})

    assert "Toy." in run("batches", "--help", cwd=tmp_path).stdout
    assert "The lines in a toy batch." in run("batches", "toy", "--help", cwd=tmp_path).stdout
    assert "There is no full batch." in run("rules", "toy-too-few", cwd=tmp_path).stdout
    status, report = ask("batches", "toy", "a.txt", cwd=tmp_path)
    assert (status, report["splits"]["train"]["batches"]) == (0, [2])
    status, report = ask("batches", "toy", "a.txt", "--lines-per-batch", 4, cwd=tmp_path)
    assert (status, report["outcome"], report["findings"][0]["code"]) == (1, "fails", "toy-too-few")


@pytest.mark.parametrize("name", TOOLKIT_MODULES)
def test_only_the_chosen_toolkit_is_imported(name):
    program = (
        "import json, sys; from kaldi_doctor.cli.group import cli;"
        f"cli(['batches', '{name}', '--help'], standalone_mode=False); print(json.dumps(list(sys.modules)))"
    )
    modules = json.loads(subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()[-1])
    assert [each for each, home in TOOLKIT_MODULES.items() if f"kaldi_doctor.toolkits.{home}" in modules] == [name]


def test_an_unknown_toolkit_is_refused():
    done = run("batches", "espnt", "data")
    assert (done.returncode, "No such command" in done.stderr) == (2, True)
