from pathlib import Path

import pytest
from media_support import archive, as_lists, directory, matrix, measure, numbered, settle
from support import kaldi_recipe, run, write_wav

from kaldi_doctor.core.errors import DoctorError

# Runs each job as Kaldi's wrappers do, notes its number, and loses those that the file `lose` lists.
WRAPPER = r"""#!/bin/sh
range=${1#JOB=}; log=$2; shift 2
for job in $(seq "${range%:*}" "${range#*:}"); do
  name=$(echo "$log" | sed "s/JOB/$job/")
  echo "${3##*/}" | sed "s/JOB/$job/" >> ran
  grep -qsx "$(echo "${3##*/}" | sed "s/JOB/$job/")" lose || $(echo "$*" | sed "s/JOB/$job/") > "$name" 2>&1
done
"""


@pytest.fixture(autouse=True)
def _corpus(_in_scratch_directory):
    Path("wrapper").write_text(WRAPPER)
    Path("wrapper").chmod(0o755)
    audio = [str(write_wav(f"{index}.wav", 2000 + 160 * index)) for index in range(6)] + [
        "cat '0.wav' |",
        str(write_wav("é 7.wav", 900)),
    ]
    features = archive("a.ark", numbered(matrix(11 + index) for index in range(8)))
    directory({"wav.scp": numbered(audio), "feats.scp": numbered(reversed(features.values()))})
    settle()


def on_cluster(**settings):
    """The audio, and the jobs that ran for it and for the features."""
    Path("ran").write_text("")
    measured = measure(cmd="./wrapper", nj=4, **settings)
    assert measured.features
    return measured.audio, sorted(Path("ran").read_text().split())


def fail(*jobs):
    Path("lose").write_text("".join(f"wav.scp.{job}\n" for job in jobs))
    with pytest.raises(DoctorError, match=rf"{len(jobs)} of 4 jobs .* data/.kaldi-doctor/log/wav.scp.{jobs[0]}.log"):
        on_cluster()
    Path("lose").unlink()


@pytest.mark.parametrize("level", ["headers", "full"])
def test_run_pl_gives_the_local_result(level, tmp_path):
    kaldi_recipe(tmp_path)
    local, remote = measure(level=level), measure(level=level, cmd="run.pl --mem 2G", nj=3)
    assert as_lists(remote.audio) == as_lists(local.audio)
    assert as_lists(remote.features) == as_lists(local.features)
    assert "Ended (code 0)" in Path("data/.kaldi-doctor/log/wav.scp.3.log").read_text()


def test_a_rerun_redoes_only_the_lost_shards():
    fail(2, 4)
    audio, ran = on_cluster()
    assert ran == ["wav.scp.2", "wav.scp.4"]
    assert as_lists(audio) == as_lists(measure().audio)
    assert len(on_cluster()[1]) == 8, "headers are remembered only to finish a run"


def test_a_rerun_redoes_shards_whose_files_or_entries_changed():
    fail(2)
    write_wav("0.wav", 999)  # a file of shard 1, and the source of a pipe in shard 4
    Path("data/wav.scp").write_text(Path("data/wav.scp").read_text().replace("5.wav", "2.wav"))
    audio, ran = on_cluster()
    assert ran == [f"wav.scp.{job}" for job in (1, 2, 3, 4)]
    assert as_lists(audio) == as_lists(measure().audio)


def test_level_full_is_remembered_alike_here_and_on_a_cluster():
    first, ran = on_cluster(level="full")
    assert (len(ran), on_cluster(level="full")[1]) == (8, [])
    local = measure(level="full")
    assert (as_lists(local.audio), local.reader.remembered) == (as_lists(first), 8)
    assert len(on_cluster(level="full", cache=False)[1]) == 8


def test_a_damaged_result_is_redone():
    fail(2)
    result = Path("data/.kaldi-doctor/wav.scp.3.npz")
    result.write_bytes(result.read_bytes()[:200])
    assert on_cluster()[1] == ["wav.scp.2", "wav.scp.3"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--cmd", "true"], "log/feats.scp.1.log"),
        (["--cmd", "no-such.pl"], "not on PATH"),
        (["--cmd", "./wrapper", "--work-dir", "my JOBS"], "--work-dir"),
    ],
)
def test_a_run_that_cannot_happen_is_no_pass(options, complaint):
    done = run("frames", "data", *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr
