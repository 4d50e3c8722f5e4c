#!/usr/bin/env python3
"""Compare `batches lhotse` with the installed lhotse on random cuts, options and world sizes.

Most set-ups are a cut manifest. The others are a data directory, some with a fault, which lhotse imports and trims.
The two must agree on whether it fails, on the size and padding of every batch on every rank in order, and on the ids
that reach no rank. Each piece of advice is then tried with lhotse too. Needs lhotse and torch beside kaldi-doctor.
"""

import random
import warnings
from pathlib import Path
from typing import Any

import lhotse
from compare_support import (
    advised_options,
    argument_parser,
    compare_setups,
    require_batches,
    require_same,
    write_lines,
    write_silence,
)
from lhotse import CutSet, MonoCut
from lhotse.dataset import DynamicBucketingSampler

from kaldi_doctor import LhotseOptions, forecast_lhotse

RATE = 8000
RankCuts = list[list[list[tuple[str, float]]]]
"""For each rank, the id and duration of each cut in each of its batches."""


def write_manifest(rng: random.Random, folder: Path) -> Path:
    longest, digits = rng.choice([3, 20, 35]), rng.choice([0, 2, 4])
    cuts = [
        MonoCut(f"c{number}", 0, round(1 + longest * rng.random() ** 2, digits), 0)
        for number in range(rng.randint(1, rng.choice([15, 200, 1200])))
    ]
    if rng.random() < 0.2:
        cuts.sort(key=lambda cut: cut.duration)
    if rng.random() < 0.15:
        recorded = lhotse.Recording("r", [lhotse.AudioSource("url", [0], "none")], RATE, 100 * RATE, 100)
        cuts[0] = lhotse.fastcopy(cuts[0], recording=recorded).pad(duration=cuts[0].duration + 1.5, preserve_id=True)
    path = folder / rng.choice(["cuts.jsonl", "cuts.jsonl.gz"])
    CutSet.from_cuts(cuts).to_file(path)
    return path


def write_directory(rng: random.Random, folder: Path) -> Path:
    segmented = rng.random() < 0.5
    samples = {f"r{number}": rng.randint(RATE, 6 * RATE) for number in rng.sample(range(99), rng.randint(3, 40))}
    tables = {"wav.scp": [f"{name} {write_silence(folder / f'{name}.wav', n, RATE)}" for name, n in samples.items()]}
    if rng.random() < 0.5:
        tables["reco2dur"] = [f"{name} {count / RATE}" for name, count in samples.items()]
    utterances = list(samples)
    if segmented:
        utterances, tables["segments"] = [f"u{number}" for number in range(rng.randint(5, 80))], []
        for utterance in utterances:
            recording = rng.choice([*samples] if rng.random() < 0.98 else ["absent"])
            end = rng.uniform(0.6, samples.get(recording, RATE) / RATE + (0.1 if rng.random() < 0.1 else -0.01))
            to_the_end = recording in samples and rng.random() < 0.05
            times = f"{rng.uniform(0, 0.5):.3f} {-1 if to_the_end else round(end, rng.choice([2, 5]))}"
            tables["segments"].append(f"{utterance} {recording} {times}")
    tables |= {"utt2spk": [f"{name} s" for name in utterances], "text": [f"{name} a b" for name in utterances]}
    if rng.random() < 0.4:
        lines = tables[rng.choice([*tables])]
        place = rng.randrange(len(lines))
        lines[place : place + 1] = rng.choice([[], [""], lines[place].split()[:1], [lines[place].replace(" ", "\t")]])
    for name, lines in tables.items():
        write_lines(folder / "data" / name, lines)
    return folder / "data"


def random_options(rng: random.Random) -> dict[str, Any]:
    """An option that is left out tests its default."""
    limits = {"max_duration": rng.choice([8, 40, 75.5, 200]), "max_cuts": rng.randint(1, 20)}
    usual = {
        "num_buckets": rng.choice([1, *range(2, 31)]),
        "buffer_size": rng.choice([5, 80, 300, 20000]),
        "shuffle": rng.random() < 0.6,
        "drop_last": rng.random() < 0.5,
        "world_size": rng.choice([1, 1, 2, 3, 4, 8]),
    }
    rare = {
        "quadratic_duration": rng.choice([7.5, 15, 30]),
        "seed": rng.randrange(1000),
        "sync_buckets": False,
        "num_cuts_for_bins_estimate": rng.randint(10, 300),
        "duration_bins": tuple(sorted(rng.sample(range(1, 20), rng.randint(1, 6)))),
        "min_cut_duration": 1.5,
        "max_cut_duration": 15,
    }
    return (
        {name: limits[name] for name in rng.choice([["max_duration"]] * 3 + [["max_cuts"], [*limits]])}
        | {name: value for name, value in usual.items() if rng.random() < 0.8}
        | {name: value for name, value in rare.items() if rng.random() < 0.15}
    )


def load_cuts(source: Path) -> CutSet:
    if source.is_file():
        return lhotse.load_manifest_lazy(source)
    recordings, supervisions, _ = lhotse.load_kaldi_data_dir(source, RATE)
    cuts = CutSet.from_manifests(recordings=recordings, supervisions=supervisions)
    if (source / "segments").exists():
        return cuts.trim_to_supervisions(keep_overlapping=False).to_eager()
    return cuts.modify_ids(lambda name: name.rpartition("-")[0]).to_eager()


def lhotse_batches(source: Path, options: dict[str, Any]) -> tuple[RankCuts, set[str]] | None:
    """The batches, and the ids that pass the filter. None if lhotse raises an exception."""
    arguments = {"world_size": 1, **options}
    shortest, longest = arguments.pop("min_cut_duration", 0), arguments.pop("max_cut_duration", 1000)
    if "duration_bins" in arguments:
        arguments["duration_bins"] = list(arguments["duration_bins"])
    try:
        cuts = CutSet.from_cuts(cut for cut in load_cuts(source) if shortest <= cut.duration <= longest)
        samplers = [DynamicBucketingSampler(cuts, **arguments, rank=rank) for rank in range(arguments["world_size"])]
        ranks = [[[(cut.id.partition("_dup")[0], cut.duration) for cut in batch] for batch in own] for own in samplers]
    except (AssertionError, KeyError, ValueError):
        return None
    return ranks, {cut.id for cut in cuts}


def used_ids(ranks: RankCuts) -> set[str]:
    return {name for batches in ranks for batch in batches for name, _ in batch}


def compare(rng: random.Random, folder: Path) -> str:
    source = (write_directory if rng.random() < 0.3 else write_manifest)(rng, folder)
    options = random_options(rng)
    forecast, real = forecast_lhotse(source, LhotseOptions(**options)), lhotse_batches(source, options)
    require_same(f"whether {source.name} fails with {options}", forecast.failed, real is None)
    if real:
        ranks, kept = real
        require_batches("train", forecast, [[[seconds for _, seconds in batch] for batch in own] for own in ranks])
        lost = {name for found in forecast.findings if found.code == "sampler-drops-examples" for name in found.ids}
        require_same("ids lost", lost, kept - used_ids(ranks))
    for advice in forecast.advice:
        real = lhotse_batches(source, options | advised_options(advice))
        done = real and (len(used_ids(real[0])), max(map(len, real[0])))
        require_same(f"cuts and batches with {advice.args}", (advice.examples_used, advice.batches), done)
    return forecast.outcome


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    compare_setups(f"lhotse {lhotse.__version__}", compare, argument_parser(__doc__).parse_args())
