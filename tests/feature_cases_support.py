"""A faulty directory for each of the rules on features and their configs."""

import os

import numpy as np
from cases_support import (
    CONFIG,
    FIX,
    FRAMES,
    FULL,
    case,
    decisions,
    feature_entry,
    features,
    files,
    healthy,
    scp,
    statistics,
    swap_entries,
)
from media_support import matrix
from support import write_tables

CASES = [
    case("offset-wrong", feature_entry(lambda line: f"{line[:-1]}{(int(line[-1]) + 1) % 10}"), offers=FIX),
    case("archive-cut-short", features(), lambda: os.truncate("feats.ark", 12000), offers=FIX),
    case("archive-rewritten", features(), swap_entries, offers=FIX),
    case("matrix-format", features(matrix(188)[:, 0])),
    case("range-outside", feature_entry(lambda line: f"{line}[0:300]")),
    case("matrix-empty", features(matrix(0)), offers=FIX),
    case("matrix-not-finite", features(matrix(188) * np.nan), arguments=FULL, offers=FIX),
    case("feature-dims", features(matrix(188, 4)), offers=FIX),
    case("cmvn-shape", features(), statistics(326, 5), offers="steps/compute_cmvn_stats.sh"),
    case("cmvn-no-count", features(), statistics(0), arguments=FULL, offers="steps/compute_cmvn_stats.sh"),
    case("cmvn-stale", features(), statistics(100), arguments=FULL, offers="steps/compute_cmvn_stats.sh"),
    case("vad-length", features(), decisions(np.ones(9, "f")), offers="steps/compute_vad_decision.sh"),
    case("vad-no-speech", features(), decisions(np.zeros(188, "f")), arguments=FULL),
    case("features-stale", features(matrix(250))),
    case(
        "features-stale", features(matrix(250)), files(mfcc_dot_conf=""), arguments=CONFIG, offers="steps/make_mfcc.sh"
    ),
    case("features-other-shift", features(), files(mfcc_dot_conf="--frame-shift=20\n"), arguments=CONFIG),
    case("config-refused", files(mfcc_dot_conf="--high-freq=9000\n"), arguments=CONFIG),
    case("config-dimension", features(), files(mfcc_dot_conf=""), arguments=CONFIG),
    case("cmvn-missing", features(), offers="steps/compute_cmvn_stats.sh"),
    case(
        "frames-differ",
        features(),
        lambda: write_tables(healthy("test"), {"feats.scp": scp("test.ark", [matrix(count // 2) for count in FRAMES])}),
        arguments="test",
    ),
]
