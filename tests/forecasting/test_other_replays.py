"""The replays of x-vector, plain nnet3 and chain2 egs, against plain versions of them and against Kaldi's programs."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from chain_support import lengths, shell, write_data, write_matrices
from support import need, write_tables

from kaldi_doctor import forecast
from kaldi_doctor.forecasting.inputs.egs_files import count_egs
from kaldi_doctor.forecasting.replay.allocation import Allocator
from kaldi_doctor.forecasting.replay.archives import rounded_up_groups
from kaldi_doctor.forecasting.replay.chain2_egs import containing_any
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.replay.generators import buffered_shuffle, rand, shuffled_head, shuffled_list
from kaldi_doctor.tables.column import Column


@pytest.mark.parametrize("seed", range(12))
def test_the_draws_are_those_of_the_random_module(seed):
    rng = random.Random(seed)
    speakers = np.repeat(np.arange(count := rng.choice([1, 2, 7, 16, 300])), rng.choices([1, 2, 3, 4, 9], k=count))
    frames = np.array([rng.choice([10, 64, 65, 200]) for _ in speakers])
    frames[np.unique(speakers, return_index=True)[1]] = rng.choice([64, 127])
    allocator = Allocator(Corpus(frames, frames / 100, 0.01, speakers, frames / 100), np.arange(len(frames)))
    plain, repeats, most = random.Random(123), rng.choice([1, 2, 40]), rng.choice([1000, 10**6])
    for _ in range(3):
        archive = allocator.draw(allocator.random_width(5, 64), repeats, most)
        width, deck, chunks = plain.randint(5, 64), list(range(count)) * repeats, []
        plain.shuffle(deck)
        for speaker in deck[::-1][: most // width + 1]:
            own = np.flatnonzero(speakers == speaker)
            while frames[utt := plain.choice(own.tolist())] < width:
                pass
            chunks.append((utt, plain.randint(0, frames[utt] - width)))
        assert (archive.width, list(zip(archive.utts, archive.offsets))) == (width, chunks)


@pytest.mark.parametrize("seed", range(10))
def test_ids_are_matched_anywhere_in_other_ids(seed):
    rng = random.Random(seed)
    ids = sorted({"".join(rng.choices("ab1", k=rng.randrange(2 + seed % 3, 9))) for _ in range(200)})
    wanted = rng.sample(ids, 6)
    found = containing_any(Column.of(ids), Column.of(wanted))
    assert found.tolist() == [any(part in name for part in wanted) for name in ids]


def test_long_lists_are_shuffled_as_short_ones_are():
    egs = np.random.default_rng(0).integers(64, size=70_000).astype(np.int8)
    assert (shuffled_list(egs) == egs[shuffled_head(len(egs), len(egs))]).all()
    waiting, written = {}, []
    for eg, slot in zip(egs.tolist(), (rand(3, len(egs)) % 900).tolist()):
        written += [waiting[slot]] if slot in waiting else []
        waiting[slot] = eg
    assert buffered_shuffle(egs, 900, 3).tolist() == written + [waiting[slot] for slot in sorted(waiting)]


@pytest.mark.parametrize("wanted", [1, 508, 509, 1015, 1016, 1017, 5000])
def test_archives_past_the_open_files_are_rounded_up(wanted):
    written, multiple = rounded_up_groups(508, wanted)
    assert written <= 508 and written * multiple >= wanted
    assert multiple == 1 or (wanted if multiple == 2 else wanted // (multiple - 1) + 1) > 508


@pytest.fixture
def plain_egs(tmp_path, monkeypatch):
    """Runs nnet3-get-egs on some of the utterances, into the archive `egs`."""
    need("nnet3-get-egs")
    monkeypatch.chdir(tmp_path)
    frames = lengths(60, median=70, speakers=1)
    write_data("data", frames)
    scp = dict(line.split() for line in write_matrices("feats.ark", frames))
    write_tables(".", {"ivectors.scp": write_matrices("iv.ark", {utt: n // 10 + 1 for utt, n in frames.items()})})

    def make(options, left_out=()):
        utts = [utt for utt in frames if utt not in left_out]
        posts = [f"{utt} {'[ 1 1 ] ' * frames[utt]}" for utt in utts]
        write_tables(".", {"feats.scp": [f"{utt} {scp[utt]}" for utt in utts], "posts": posts})
        done = shell(f"nnet3-get-egs --num-pdfs=3 {options} scp:feats.scp ark:posts ark:egs", ".")
        assert done.returncode == 0, done.stderr

    return make


@pytest.mark.parametrize("seed", range(4))
def test_each_archive_gets_the_egs_that_the_real_programs_give_it(plain_egs, tmp_path, seed):
    widths = ",".join(map(str, random.Random(seed).sample(range(12, 45), 1 + seed % 3)))
    args = ["--trainer-script=rnn", f"--egs.chunk-width={widths}", "--egs.opts=--nj 1 --num-utts-subset 5"]
    args += ["--trainer.samples-per-iter=60", f"--trainer.srand={seed}", "--egs.chunk-left-context=3"]
    args += ["--egs.chunk-left-context-initial=0", "--model-left-context=1", "--model-right-context=2"]
    result = forecast("data", [*args, f"--ivectors={'true' if seed % 2 else 'false'}"])
    ivectors = "--online-ivectors=scp:ivectors.scp --online-ivector-period=10" if seed % 2 else ""
    contexts = "--left-context=4 --left-context-initial=1 --right-context=2"
    plain_egs(f"--num-frames={widths} {contexts} {ivectors}", set(result.valid_utts))
    names = [f"egs.{number}" for number in range(result.num_archives)]
    shell(f"nnet3-copy-egs --random=true --srand={seed + 1} ark:egs ark:{' ark:'.join(names)}", ".")
    egs = result.run.training.egs
    real = [count_egs(tmp_path / name, "egs", 1) for name in names]
    assert [file.counts for file in real] == [+Counter(dict(zip(egs.types, row))) for row in egs.archives.tolist()]
    assert len(real) > 1 and real[0].pdfs == 3


@pytest.mark.parametrize("size", [1, 7, 5000])
def test_the_buffered_shuffle_is_kaldis(plain_egs, size):
    """The plain and the chain program share this way of shuffling, but only the latter seeds it with --srand."""
    plain_egs("--num-frames=30")
    shell(
        f"nnet3-copy-egs ark:egs ark,scp:a,a.scp; nnet3-shuffle-egs --buffer-size={size} scp:a.scp ark,scp:b,b.scp", "."
    )
    before, after = (re.findall(r"(?m)^\S+", shell(f"cat {name}.scp", ".").stdout) for name in "ab")
    assert [before[place] for place in buffered_shuffle(np.arange(len(before)), size, 1)] == after
