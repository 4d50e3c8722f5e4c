"""The replay against Kaldi's own programs, on seeded random lengths and options."""

import gzip
import random
import re

import numpy as np
import pytest
from chain_support import (
    lattice_bytes,
    lengths,
    network_config,
    real_merge,
    shell,
    write_data,
    write_matrices,
    write_model,
)
from support import kaldi_recipe, need, write_tables

from kaldi_doctor.forecasting.command_line import parse_chain_args
from kaldi_doctor.forecasting.forecast import forecast
from kaldi_doctor.forecasting.inputs.fst_archives import read_fst_archive
from kaldi_doctor.forecasting.inputs.models import read_transitions, tree_leaves
from kaldi_doctor.forecasting.inputs.network_files import read_model
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.replay.cutting import Chunker
from kaldi_doctor.forecasting.replay.generators import shuffled_head, subset
from kaldi_doctor.forecasting.replay.merging import merge
from kaldi_doctor.forecasting.replay.partition import split_jobs


def random_options(rng):
    widths = [rng.randint(20, 160) for _ in range(rng.randint(1, 4))]
    sizes = [f"{rng.randint(9, 40)},{rng.randint(2, 8)}", f"{rng.randint(2, 5)}:{rng.randint(5, 30)}"]
    rule = rng.choice([str(rng.randint(1, 60)), *sizes, f"60={sizes[0]}/130={sizes[1]}/170=7"])
    return parse_chain_args(
        [
            f"--egs.chunk-width={','.join(map(str, widths))}",
            f"--trainer.num-chunk-per-minibatch={rule}",
            f"--chain.frame-subsampling-factor={rng.randint(1, 4)}",
            f"--egs.opts=--frames-overlap-per-eg {rng.choice([0, 0, rng.randint(1, widths[0] // 2)])}",
            f"--egs.chunk-left-context={rng.choice([0, 10])}",
            f"--egs.chunk-right-context={rng.choice([0, 10])}",
            f"--egs.chunk-left-context-initial={rng.choice([-1, 0])}",
            f"--egs.chunk-right-context-final={rng.choice([-1, 0])}",
            f"--trainer.srand={rng.randint(-3, 1000)}",
            f"--ivectors={rng.choice(['true', 'false'])}",
        ]
    )


def get_egs_command(options):
    def context(name, frames):
        return f"--{name}={frames + options.subsampling // 2} " if frames >= 0 else ""

    return (
        f"chain-get-supervision --lattice-input --frame-subsampling-factor={options.subsampling} tree 0.trans_mdl "
        f"ark:lats ark:- | nnet3-chain-get-egs --long-key --srand={options.srand} "
        f"--num-frames={','.join(map(str, options.chunk_widths))} --num-frames-overlap={options.overlap} "
        f"--frame-subsampling-factor={options.subsampling} "
        + context("left-context", options.chunk_left_context)
        + context("right-context", options.chunk_right_context)
        + context("left-context-initial", options.chunk_left_context_initial)
        + context("right-context-final", options.chunk_right_context_final)
        + ("--online-ivectors=ark:ivectors --online-ivector-period=10 " if options.ivectors else "")
        + "ark:feats ark,s,cs:- ark,scp:egs,egs.scp"
    )


def types_in(scp):
    keys = re.findall(r"-(\d+)-(\d+)-(\d+)-v1 ", scp.read_text())
    return [(int(width), int(left), int(right)) for left, width, right in keys]


@pytest.mark.parametrize("seed", range(25))
def test_chunks_subsets_and_minibatches_equal_kaldis(tmp_path, seed):
    need("nnet3-chain-get-egs", "nnet3-chain-merge-egs", "nnet3-chain-subset-egs")
    rng = random.Random(seed)
    options, frames = random_options(rng), lengths(120, median=rng.choice([90, 200, 500]), seed=seed)
    write_model(tmp_path)
    write_matrices(tmp_path / "feats", frames)
    write_matrices(tmp_path / "ivectors", {utt: -(-n // 10) for utt, n in frames.items()})
    (tmp_path / "lats").write_bytes(lattice_bytes(frames))
    done = shell(get_egs_command(options), tmp_path)
    assert done.returncode == 0, done.stderr

    distinct, places = np.unique(list(frames.values()), return_inverse=True)
    chunker = Chunker(distinct, options, options.overlap, gaps_draw=False)
    egs = chunker.cut(places, options.srand).egs
    assert [chunker.types[eg] for eg in egs] == types_in(tmp_path / "egs.scp")

    merged = merge(np.bincount(egs, minlength=len(chunker.types))[None], chunker.types, options.minibatch_rule)
    assert tuple(matrix.sum() for matrix in merged[:3]) == real_merge("egs", options.minibatch_rule, tmp_path)

    most = rng.choice([1, 10, 50])
    shell(f"nnet3-chain-subset-egs --n={most} ark:egs ark,scp:few,few.scp", tmp_path)
    assert sorted(chunker.types[eg] for eg in subset(egs, most)) == sorted(types_in(tmp_path / "few.scp"))


@pytest.mark.parametrize("compact", ["true", "false"])
def test_lattice_lengths_are_read_in_both_of_kaldis_forms(tmp_path, compact):
    need("lattice-copy")
    frames = lengths(30)
    (tmp_path / "lats").write_bytes(lattice_bytes(frames))
    shell(f"lattice-copy --write-compact={compact} ark:lats ark:- | gzip > lat.1.gz", tmp_path)
    archive = read_fst_archive(tmp_path / "lat.1.gz", most_measured=99, most_listed=99)
    assert (dict(zip(map(bytes.decode, archive.keys), archive.frames)), archive.damage) == (frames, None)


def test_the_shuffle_equals_shuffle_list(tmp_path):
    need("perl")
    printed = shell("seq 0 59999 | utils/shuffle_list.pl", kaldi_recipe(tmp_path)).stdout
    assert shuffled_head(60_000, 60_000).tolist() == list(map(int, printed.split()))


@pytest.mark.parametrize("seed", range(8))
def test_jobs_equal_split_scp(tmp_path, seed):
    need("perl")
    rng = np.random.default_rng(seed)
    speaker_of = np.repeat(np.arange(40), rng.geometric(0.05, 40))
    if seed % 2:
        rng.shuffle(speaker_of)
    jobs = int(rng.integers(2, 41))
    write_tables(kaldi_recipe(tmp_path), {"utt2spk": [f"{utt} s{speaker}" for utt, speaker in enumerate(speaker_of)]})
    shell(f"utils/split_scp.pl --utt2spk=utt2spk utt2spk $(seq {jobs})", tmp_path)
    real = [(tmp_path / str(job + 1)).read_text().split()[::2] for job in range(jobs)]
    ours = split_jobs(Corpus(speaker_of, speaker_of, 0.01, speaker_of, speaker_of), jobs, per_utt=False)
    assert [job.tolist() for job in ours] == [sorted(map(int, job)) for job in real]


def test_a_whole_get_egs_run_with_missing_lattices(tmp_path):
    need("nnet3-chain-get-egs", "perl")
    frames = lengths(400, median=200)
    feats = write_matrices(tmp_path / "feats.ark", frames)
    data = write_data(kaldi_recipe(tmp_path) / "data", frames, **{"feats.scp": feats})
    write_model(tmp_path / "lats")
    write_tables(tmp_path / "lats", {"num_jobs": ["3"]})
    shell("steps/compute_cmvn_stats.sh data && utils/split_data.sh data 3", tmp_path)
    for job in "123":
        utts = (data / "split3" / job / "utt2spk").read_text().split()[::2]
        kept = {utt: frames[utt] + 9 * (place % 17 == 3) for place, utt in enumerate(utts) if place % 13}
        (tmp_path / f"lats/lat.{job}.gz").write_bytes(gzip.compress(lattice_bytes(kept)))
    # The script waits ten seconds for network disks.
    write_tables(tmp_path, {"path.sh": "export PATH=$PWD/utils:$PATH LC_ALL=C\nsleep() { :; }\n"})
    opts = "--num-utts-subset 60 --num-train-egs-combine 50 --frames-overlap-per-eg 10"
    script = f"steps/nnet3/chain/get_egs.sh {opts} --frames-per-eg 90,60,120 --frames-per-iter 30000"
    done = shell(f"{script} data lats lats egs", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr

    args = ["--egs.opts", opts, "--egs.chunk-width=90,60,120", "--trainer.frames-per-iter=30000"]
    result = forecast(data, [*args, f"--lat-dir={tmp_path}/lats", "--trainer.num-chunk-per-minibatch=16,4"])
    names = [*(f"cegs.{number + 1}.ark" for number in range(result.num_archives)), "combine.cegs"]
    ours = [(counts.egs, counts.minibatches, counts.discarded) for counts in (*result.archives, result.combine)]
    assert ours == [real_merge(f"egs/{name}", "16,4", tmp_path) for name in names]
    assert list(result.valid_utts) == sorted((tmp_path / "egs/valid_uttlist").read_text().split())
    assert {"lattice-missing", "lattice-length"} <= {finding.code for finding in result.findings}
    reused = forecast(data, [*args, f"--egs.dir={tmp_path}/egs", "--trainer.num-chunk-per-minibatch=16,4"])
    assert (reused.archives, reused.combine) == (result.archives, result.combine)


@pytest.mark.parametrize("binary", ["true", "false"])
def test_trees_and_models_are_read_in_both_of_kaldis_forms(tmp_path, binary):
    need("gmm-init-mono", "nnet3-init")
    write_model(tmp_path)
    write_tables(tmp_path, {"config": network_config(pdfs=7)})
    copy = f"copy-tree --binary={binary} tree t && copy-transition-model --binary={binary} final.mdl m"
    assert shell(f"{copy} && nnet3-init --binary={binary} config raw", tmp_path).returncode == 0
    assert (tree_leaves(tmp_path / "t"), read_transitions(tmp_path / "m")[:3]) == (2, (2, {1}, 1))
    assert read_model(tmp_path / "raw").outputs["output"].dim == 7
