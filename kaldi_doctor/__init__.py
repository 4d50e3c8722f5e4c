"""Check a Kaldi data directory, forecast its training run, repair it, and explain failed logs.

Each function returns the object that the command of the same name prints. Names load on first use.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

_HOMES = {
    "catalog": ("RuleList", "list_rules"),
    "chain.forecast": ("Forecast", "forecast"),
    "checking": ("Check", "check"),
    "errors": ("DoctorError",),
    "findings": ("Finding", "Result"),
    "lengths.frames": ("Frames", "frames"),
    "lengths.settings": ("ReadSettings",),
    "logs.explain": ("Explanation", "explain"),
    "repair.criteria": ("Criteria",),
    "repair.fix": ("Repair", "fix"),
    "repair.options": ("RepairOptions",),
    "repair.subset": ("filter_directory",),
    "repair.undo": ("Undo", "undo"),
    "rules.options": ("CheckOptions",),
    "render.html.write": ("write_report",),
    "report.contents": ("Report",),
    "toolkits.espnet": ("forecast_espnet",),
    "toolkits.fairseq_lua": ("forecast_fairseq_lua",),
    "toolkits.forecast": ("BatchForecast",),
    "toolkits.funasr": ("forecast_funasr",),
    "toolkits.nslt": ("forecast_nslt",),
    "toolkits.openspeech": ("forecast_openspeech",),
    "toolkits.options": ("EspnetOptions", "FairseqLuaOptions", "FunasrOptions", "NsltOptions", "OpenspeechOptions"),
}

if TYPE_CHECKING:
    from kaldi_doctor.catalog import RuleList as RuleList
    from kaldi_doctor.catalog import list_rules as list_rules
    from kaldi_doctor.chain.forecast import Forecast as Forecast
    from kaldi_doctor.chain.forecast import forecast as forecast
    from kaldi_doctor.checking import Check as Check
    from kaldi_doctor.checking import check as check
    from kaldi_doctor.errors import DoctorError as DoctorError
    from kaldi_doctor.findings import Finding as Finding
    from kaldi_doctor.findings import Result as Result
    from kaldi_doctor.lengths.frames import Frames as Frames
    from kaldi_doctor.lengths.frames import frames as frames
    from kaldi_doctor.lengths.settings import ReadSettings as ReadSettings
    from kaldi_doctor.logs.explain import Explanation as Explanation
    from kaldi_doctor.logs.explain import explain as explain
    from kaldi_doctor.render.html.write import write_report as write_report
    from kaldi_doctor.repair.criteria import Criteria as Criteria
    from kaldi_doctor.repair.fix import Repair as Repair
    from kaldi_doctor.repair.fix import fix as fix
    from kaldi_doctor.repair.options import RepairOptions as RepairOptions
    from kaldi_doctor.repair.subset import filter_directory as filter_directory
    from kaldi_doctor.repair.undo import Undo as Undo
    from kaldi_doctor.repair.undo import undo as undo
    from kaldi_doctor.report.contents import Report as Report
    from kaldi_doctor.rules.options import CheckOptions as CheckOptions
    from kaldi_doctor.toolkits.espnet import forecast_espnet as forecast_espnet
    from kaldi_doctor.toolkits.fairseq_lua import forecast_fairseq_lua as forecast_fairseq_lua
    from kaldi_doctor.toolkits.forecast import BatchForecast as BatchForecast
    from kaldi_doctor.toolkits.funasr import forecast_funasr as forecast_funasr
    from kaldi_doctor.toolkits.nslt import forecast_nslt as forecast_nslt
    from kaldi_doctor.toolkits.openspeech import forecast_openspeech as forecast_openspeech
    from kaldi_doctor.toolkits.options import EspnetOptions as EspnetOptions
    from kaldi_doctor.toolkits.options import FairseqLuaOptions as FairseqLuaOptions
    from kaldi_doctor.toolkits.options import FunasrOptions as FunasrOptions
    from kaldi_doctor.toolkits.options import NsltOptions as NsltOptions
    from kaldi_doctor.toolkits.options import OpenspeechOptions as OpenspeechOptions
else:
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
