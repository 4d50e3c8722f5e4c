"""Backups are found, kept apart, and deleted only on request."""

import errno
import fcntl
import os
from pathlib import Path

import pytest
from cases_support import UTTS, column, features, healthy, tables
from faults_support import contents
from support import codes, run

from kaldi_doctor import DoctorError, filter_directory, fix, frames, prune, undo


@pytest.fixture(autouse=True)
def data():
    return healthy()


def repair_again():
    tables(text=column(*"abcd")[::-1])()
    return fix("data")


def backup_names(folder="data"):
    return sorted(os.listdir(f"{folder}/.backup"))


def test_prune_is_offered_once_the_backups_outgrow_the_tables():
    assert codes(repair_again(), "note") == []
    repair_again()
    (note,) = repair_again().having("note")
    assert (note.code, list(note.commands[0])) == ("backups-large", ["kaldi-doctor", "prune", "data"])
    assert len(prune("data", dry_run=True).deleted) == 2
    assert len(backup_names()) == 3
    assert "deleted 2 backups" in run("prune", "data").stdout
    assert backup_names() == ["repair-0003"]
    assert undo("data").ok
    assert repair_again().record.name == "repair-0004"


def test_prune_leaves_what_is_not_its_own():
    repair_again()
    Path("data/.backup/text").write_text("from Kaldi's script\n")
    prune("data", keep=0)
    assert backup_names() == ["text"]


def test_replaced_directories_lie_side_by_side():
    for _ in range(4):
        filter_directory("data", "out", overwrite=True)
    assert backup_names("out") == ["filter", "replaced", "replaced-0001", "replaced-0002"]
    assert not list(Path("out/.backup").glob("replaced*/.backup/replaced*"))
    prune("out")
    assert backup_names("out") == ["filter", "replaced"]


def test_undo_refuses_when_newer_tables_would_not_match():
    tables(text=column(*"abc"))()
    fix("data")
    features()()
    tables(feats_scp=Path("data/feats.scp").read_text().splitlines()[:3])()
    assert codes(undo("data")) == ["undo-tables-made-since"]
    assert undo("data", force=True).ok


def test_written_frames_can_be_undone():
    tables(utt2dur=column(*[9] * len(UTTS)))()
    before = contents("data")
    assert frames("data", write=True).written
    assert undo("data").ok
    assert contents("data") == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_stays():
    for path in (Path("data"), *Path("data").iterdir()):
        os.chown(path, 1234, 4321)
    tables(spk2utt=None)()
    repair_again()
    assert {(path.stat().st_uid, path.stat().st_gid) for path in Path("data").rglob("*")} == {(1234, 4321)}


@pytest.mark.parametrize(("owner", "is_alive"), [("{} {}", True), ("{} 999999999", False), ("other-host 1", True)])
def test_without_a_lock_the_work_of_a_running_repair_is_kept(owner, is_alive, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    staging = Path("data/.backup/repair-0001.staging")
    staging.mkdir(parents=True)
    (staging / "owner").write_text(owner.format(os.uname().nodename, os.getpid()))
    if is_alive:
        with pytest.raises(DoctorError, match="may still be running"):
            fix("data")
    else:
        assert fix("data").ok
    assert staging.exists() == is_alive


def test_nothing_is_written_without_a_place_for_the_backup():
    os.symlink("nowhere", "data/.backup")
    with pytest.raises(DoctorError, match="broken link"):
        repair_again()
