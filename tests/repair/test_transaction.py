"""Nothing is lost: not to a kill, a failed write, a second repair, a link or a later edit."""

import errno
import json
import os
import random
import resource
import shutil
import signal
import sys
from itertools import count

import pytest
from faults_support import contents, healthy_tables
from support import codes, run, write_tables

from kaldi_doctor import DoctorError, ReadSettings, check, fix, undo
from kaldi_doctor.repair.locking import locked

CHANGES = {"os.rename", "os.mkdir", "os.remove", "os.rmdir", "os.chmod"}
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture
def broken(tmp_path):
    """A repair of this changes files, creates one, and sets a table and a folder aside."""
    tables = healthy_tables(random.Random(0), segmented=True)
    tables |= {"text": tables["text"][:0:-1], "spk2gender": ["spk0 f"], "split2/1/text": tables["text"]}
    del tables["spk2utt"]
    return write_tables(tmp_path / "data", tables)


def in_child(work, step=None, mishap=None):
    """Run in a child whose `step`-th access to the disk meets the mishap. Returns the exit code: 2 for an error."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    steps, status = count(), 3

    def watch(event, arguments):
        is_step = event in CHANGES or (event == "open" and ".backup" in str(arguments[0]))
        if is_step and next(steps) == step:
            mishap()

    try:
        sys.addaudithook(watch)
        work()
        status = 0 if step is None or next(steps) <= step else 1
    except (DoctorError, OSError, KeyboardInterrupt):
        status = 2
    finally:
        os._exit(status)


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def ctrl_c():
    raise KeyboardInterrupt


def copy_of(directory, name):
    return shutil.copytree(directory, directory.with_name(name), symlinks=True)


def is_reported_unfinished(directory):
    return "repair-unfinished" in codes(check(directory, settings=ReadSettings("tables")), "error")


def test_after_a_kill_at_any_step_fix_finishes_and_one_undo_restores(broken):
    original, whole = contents(broken), copy_of(broken, "whole")
    fix(whole)
    mixed = 0
    for step in count():
        directory = copy_of(broken, f"killed{step}")
        if in_child(lambda: fix(directory), step, kill) == 0:  # noqa: B023
            break
        if contents(directory) not in (original, contents(whole)):
            mixed += 1
            assert is_reported_unfinished(directory)
            straight_back = copy_of(directory, f"back{step}")
            assert undo(straight_back).ok
            assert contents(straight_back) == original
            in_child(lambda: fix(directory), step % 12, kill)  # noqa: B023
        assert fix(directory).ok
        assert contents(directory) == contents(whole)
        assert undo(directory).ok
        assert contents(directory) == original
    assert mixed > 5


def test_a_killed_undo_is_finished_by_the_next(broken):
    original = contents(broken)
    fix(broken)
    repaired = contents(broken)
    for step in count():
        directory = copy_of(broken, f"killed{step}")
        if in_child(lambda: undo(directory), step, kill) == 0:  # noqa: B023
            break
        assert contents(directory) == repaired or is_reported_unfinished(directory)
        assert undo(directory).ok
        assert contents(directory) == original
    assert step > 10


@pytest.mark.parametrize("mishap", [full_disk, ctrl_c])
def test_a_failure_at_any_step_leaves_the_directory_as_it_was(broken, mishap):
    original, names = contents(broken), sorted(os.listdir(broken))
    for step in count():
        if (status := in_child(lambda: fix(broken), step, mishap)) != 2:
            break
        assert contents(broken) == original
        assert sorted(os.listdir(broken)) == names
    assert status == 0
    assert step > 20


def test_a_write_that_stops_halfway_changes_nothing(broken):
    original = contents(broken)

    def fix_with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
        fix(broken)

    assert in_child(fix_with_little_room) == 2
    assert contents(broken) == original


def test_two_repairs_cannot_run_at_once(broken):
    original = contents(broken)
    with locked(broken):
        done = run("fix", broken)
    assert (done.returncode, "another repair is running" in done.stderr) == (2, True)
    assert contents(broken) == original


def test_links_are_not_written_through_and_modes_stay(broken):
    shared = (broken / "text").rename(broken.with_name("shared_text"))
    (broken / "text").symlink_to("../shared_text")
    (broken / "utt2spk").chmod(0o600)
    original, shared_bytes = contents(broken), shared.read_bytes()
    record = fix(broken).record
    assert shared.read_bytes() == shared_bytes
    assert not (broken / "text").is_symlink()
    assert (broken / "utt2spk").stat().st_mode & 0o777 == (record / "lines.tsv").stat().st_mode & 0o777 == 0o600
    undo(broken)
    assert contents(broken) == original


def test_undo_keeps_later_edits(broken):
    original = contents(broken)
    fix(broken)
    (broken / "text").write_text("my edit\n")
    assert codes(undo(broken)) == ["undo-edited-since"]
    forced = undo(broken, force=True)
    assert contents(broken) == original
    assert (forced.backup / "after/text").read_text() == "my edit\n"


def test_each_repair_has_its_own_backup(broken):
    original = contents(broken)
    first = fix(broken).record
    between = contents(broken)
    with (broken / "text").open("a") as text:
        text.write("zed-9 words\n")
    edited = contents(broken)
    assert fix(broken).record != first
    assert undo(broken).ok
    assert contents(broken) == edited != between
    assert undo(broken, force=True).ok
    assert contents(broken) == original
    with pytest.raises(DoctorError, match="no repair to undo"):
        undo(broken)


def test_a_backup_of_format_1_opens(tmp_path):
    """Written out here in full: later releases must go on reading exactly this."""
    digest = "01186fcf04b4b447f393e552964c08c7b419c1ad7a25c342a0b631b1967d3a27"
    files = [
        {"name": "text", "existed": True, "sha256": digest},
        {"name": "spk2gender", "existed": True, "sha256": None},
    ]
    backup = {
        "record.json": json.dumps({"format": 1, "files": files}),
        "before/text": "old\n",
        "before/spk2gender": "s\n",
    }
    write_tables(tmp_path, {"text": "a b\n"} | {f".backup/repair-0001/{name}": text for name, text in backup.items()})
    assert undo(tmp_path).restored == ["text", "spk2gender"]
    assert (tmp_path / "text").read_text() == "old\n"


def test_a_later_format_is_refused(broken):
    record = fix(broken).record / "record.json"
    record.write_text(record.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(DoctorError, match="upgrade"):
        undo(broken)
