"""A faulty directory for every rule of `check`."""

import cases_support
import content_cases_support
import feature_cases_support
import lang_cases_support

CASES = [*cases_support.CASES, *content_cases_support.CASES, *feature_cases_support.CASES, *lang_cases_support.CASES]
