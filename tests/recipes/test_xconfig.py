"""The context that is worked out from an xconfig is the one that Kaldi gives."""

import re
import subprocess
import sys

import pytest
from support import kaldi_recipe, need

from kaldi_doctor.forecasting.recipes.xconfig import XconfigError, network_context

CONV = "height-in=8 height-out=8 height-offsets=0 num-filters-out=1"
ATTENTION = "num-heads=1 key-dim=2 value-dim=2 num-left-inputs=4 num-right-inputs=2 time-stride=3"
CASES = [
    ("relu-layer name=a dim=8 input=Append(input@-2, 0, 3, ReplaceIndex(ivector, t, 0))", (2, 3)),
    ("relu-layer name=a dim=8\nrelu-layer name=b dim=8 input=Sum(Offset(input, -4), Scale(0.5, a@1))", (4, 1)),
    (
        "relu-layer name=unused dim=8 input=input@9\nrelu-layer name=a dim=8 input=Append(input, IfDefined(input@-7))",
        (0, 0),
    ),
    ("tdnnf-layer name=a dim=8 bottleneck-dim=2 time-stride=3\ndelta-layer name=b", (5, 5)),
    ("tdnnf-layer name=a dim=8 bottleneck-dim=2 context=shift-left", (2, 0)),
    (f"conv-relu-layer name=a {CONV} time-offsets=-3,0,1 required-time-offsets=", (3, 1)),
    (f"conv-relu-layer name=a {CONV} time-offsets=-3,0,3 required-time-offsets=0", (0, 0)),
    (f"attention-relu-renorm-layer name=a {ATTENTION} num-left-inputs-required=1", (3, 6)),
    ("fast-lstmp-layer name=a cell-dim=8 recurrent-projection-dim=2 delay=-3 input=Append(-1,0,1)", (1, 1)),
    ("res-block name=a num-filters=1 height=8 time-period=2", (0, 0)),
]


def network(layers, output=""):
    return f"input name=ivector dim=4\ninput name=input dim=8\n{layers}\noutput-layer name=output dim=4 {output}\n"


@pytest.mark.parametrize(("layers", "context"), CASES, ids=range(len(CASES)))
def test_contexts(layers, context):
    assert network_context(network(layers)) == context


def test_an_output_delay_moves_the_context_to_the_right():
    assert network_context(network(CASES[0][0], "output-delay=5")) == (0, 8)


@pytest.mark.parametrize("layer", ["stats-layer name=a config=mean(-9:3:9:9)", "relu-layer name=a input=Append(0,"])
def test_a_layer_that_is_not_modelled_gives_no_context(layer):
    with pytest.raises(XconfigError) as caught:
        network_context(network(layer))
    assert caught.value.line == 2


@pytest.mark.parametrize(("layers", "context"), CASES, ids=range(len(CASES)))
def test_kaldi_gives_the_same(tmp_path, layers, context):
    (kaldi_recipe(tmp_path) / "network.xconfig").write_text(network(layers))
    need("nnet3-init", "nnet3-info")
    program = [sys.executable, "-B", "steps/nnet3/xconfig_to_configs.py", "--xconfig-file", "network.xconfig"]
    subprocess.run([*program, "--config-dir", "."], cwd=tmp_path, check=True, capture_output=True)
    assert tuple(map(int, re.findall("=([0-9]+)", (tmp_path / "vars").read_text()))) == context
