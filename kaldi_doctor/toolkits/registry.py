"""The toolkits of `batches`. To add one, write a module that defines `ADAPTER`, and list it here."""

import importlib
from typing import Any

from kaldi_doctor.toolkits.batching.adapter import ToolkitAdapter

TOOLKIT_MODULES = {
    "espnet": "espnet.forecast",
    "fairseq-lua": "fairseq_lua.forecast",
    "funasr": "funasr.forecast",
    "lhotse": "lhotse.forecast",
    "nslt": "nslt.forecast",
    "openspeech": "openspeech.forecast",
    "wenet": "wenet.forecast",
}
"""Each subcommand, and its module within this package."""


def load_adapter(name: str) -> ToolkitAdapter[Any]:
    """Imports that toolkit only, so that a run does not pay for the others."""
    return importlib.import_module(f"{__package__}.{TOOLKIT_MODULES[name]}").ADAPTER
