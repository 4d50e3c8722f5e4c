"""Check a Kaldi data directory, forecast its training run, repair it, and explain failed logs.

Each function returns the object that the command of the same name prints. Names load on first use.
"""

import importlib
from typing import TYPE_CHECKING

from kaldi_doctor.core.version import __version__ as __version__

_HOMES = {
    "catalog": ("RuleList", "list_rules"),
    "forecasting.forecast": ("Forecast", "forecast"),
    "checks.check": ("Check", "check"),
    "core.errors": ("DoctorError",),
    "core.findings": ("Finding",),
    "core.results": ("Result",),
    "importing.import_options": ("ImportOptions",),
    "importing.importer": ("Import", "import_manifest"),
    "lengths.frames": ("Frames",),
    "media.settings": ("ReadSettings",),
    "logs.explain": ("Explanation", "explain"),
    "repair.criteria": ("Criteria",),
    "repair.frames": ("frames",),
    "repair.any_directory": ("fix",),
    "repair.fix": ("Repair",),
    "repair.repair_options": ("RepairOptions",),
    "repair.prune": ("Pruning", "prune"),
    "repair.subset": ("filter_directory",),
    "repair.undo": ("Undo", "undo"),
    "profiles.check_options": ("CheckOptions",),
    "render.html.write": ("write_report",),
    "report.contents": ("Report",),
    "report.stats": ("Stats", "stats"),
    "toolkits.batching.batch_forecast": ("BatchForecast",),
    "toolkits.espnet.forecast": ("forecast_espnet",),
    "toolkits.espnet.espnet_options": ("EspnetOptions",),
    "toolkits.fairseq_lua.forecast": ("forecast_fairseq_lua",),
    "toolkits.fairseq_lua.fairseq_lua_options": ("FairseqLuaOptions",),
    "toolkits.funasr.forecast": ("forecast_funasr",),
    "toolkits.funasr.funasr_options": ("FunasrOptions",),
    "toolkits.lhotse.forecast": ("forecast_lhotse",),
    "toolkits.lhotse.lhotse_options": ("LhotseOptions",),
    "toolkits.nslt.forecast": ("forecast_nslt",),
    "toolkits.nslt.nslt_options": ("NsltOptions",),
    "toolkits.openspeech.forecast": ("forecast_openspeech",),
    "toolkits.openspeech.openspeech_options": ("OpenspeechOptions",),
    "toolkits.wenet.forecast": ("forecast_wenet",),
    "toolkits.wenet.wenet_options": ("WenetOptions",),
}

if TYPE_CHECKING:
    from kaldi_doctor.catalog import RuleList as RuleList
    from kaldi_doctor.catalog import list_rules as list_rules
    from kaldi_doctor.checks.check import Check as Check
    from kaldi_doctor.checks.check import check as check
    from kaldi_doctor.core.errors import DoctorError as DoctorError
    from kaldi_doctor.core.findings import Finding as Finding
    from kaldi_doctor.core.results import Result as Result
    from kaldi_doctor.forecasting.forecast import Forecast as Forecast
    from kaldi_doctor.forecasting.forecast import forecast as forecast
    from kaldi_doctor.importing.import_options import ImportOptions as ImportOptions
    from kaldi_doctor.importing.importer import Import as Import
    from kaldi_doctor.importing.importer import import_manifest as import_manifest
    from kaldi_doctor.lengths.frames import Frames as Frames
    from kaldi_doctor.logs.explain import Explanation as Explanation
    from kaldi_doctor.logs.explain import explain as explain
    from kaldi_doctor.media.settings import ReadSettings as ReadSettings
    from kaldi_doctor.profiles.check_options import CheckOptions as CheckOptions
    from kaldi_doctor.render.html.write import write_report as write_report
    from kaldi_doctor.repair.any_directory import fix as fix
    from kaldi_doctor.repair.criteria import Criteria as Criteria
    from kaldi_doctor.repair.fix import Repair as Repair
    from kaldi_doctor.repair.frames import frames as frames
    from kaldi_doctor.repair.prune import Pruning as Pruning
    from kaldi_doctor.repair.prune import prune as prune
    from kaldi_doctor.repair.repair_options import RepairOptions as RepairOptions
    from kaldi_doctor.repair.subset import filter_directory as filter_directory
    from kaldi_doctor.repair.undo import Undo as Undo
    from kaldi_doctor.repair.undo import undo as undo
    from kaldi_doctor.report.contents import Report as Report
    from kaldi_doctor.report.stats import Stats as Stats
    from kaldi_doctor.report.stats import stats as stats
    from kaldi_doctor.toolkits.batching.batch_forecast import BatchForecast as BatchForecast
    from kaldi_doctor.toolkits.espnet.espnet_options import EspnetOptions as EspnetOptions
    from kaldi_doctor.toolkits.espnet.forecast import forecast_espnet as forecast_espnet
    from kaldi_doctor.toolkits.fairseq_lua.fairseq_lua_options import FairseqLuaOptions as FairseqLuaOptions
    from kaldi_doctor.toolkits.fairseq_lua.forecast import forecast_fairseq_lua as forecast_fairseq_lua
    from kaldi_doctor.toolkits.funasr.forecast import forecast_funasr as forecast_funasr
    from kaldi_doctor.toolkits.funasr.funasr_options import FunasrOptions as FunasrOptions
    from kaldi_doctor.toolkits.lhotse.forecast import forecast_lhotse as forecast_lhotse
    from kaldi_doctor.toolkits.lhotse.lhotse_options import LhotseOptions as LhotseOptions
    from kaldi_doctor.toolkits.nslt.forecast import forecast_nslt as forecast_nslt
    from kaldi_doctor.toolkits.nslt.nslt_options import NsltOptions as NsltOptions
    from kaldi_doctor.toolkits.openspeech.forecast import forecast_openspeech as forecast_openspeech
    from kaldi_doctor.toolkits.openspeech.openspeech_options import OpenspeechOptions as OpenspeechOptions
    from kaldi_doctor.toolkits.wenet.forecast import forecast_wenet as forecast_wenet
    from kaldi_doctor.toolkits.wenet.wenet_options import WenetOptions as WenetOptions
else:
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
