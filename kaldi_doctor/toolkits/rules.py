"""The rules of `batches`, for the catalog."""

from kaldi_doctor.toolkits.batching.common_rules import COMMON_RULES
from kaldi_doctor.toolkits.registry import TOOLKIT_MODULES, load_adapter

RULES = (*COMMON_RULES, *(rule for name in TOOLKIT_MODULES for rule in load_adapter(name).rules))
