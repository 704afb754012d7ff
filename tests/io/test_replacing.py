"""A save that does not finish leaves the old file."""

import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import samegrad as sg
from samegrad._io import files

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these are the rules of POSIX file systems")


@pytest.fixture
def path(tmp_path):
    sg.save(tmp_path / "state", "old")
    return tmp_path / "state"


def in_a_process(preparation, path):
    script = f"import os, resource, signal, sys, samegrad as sg\n{preparation}\nsg.save(sys.argv[1], sg.ones(99999))"
    return subprocess.run([sys.executable, "-B", "-c", script, path], capture_output=True, text=True)


def test_killed(path):
    assert in_a_process("os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL)", path).returncode == -9
    assert sg.load(path) == "old"


def test_out_of_room(path):
    done = in_a_process("resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))", path)
    assert done.stderr.endswith(f"{os.strerror(errno.EFBIG)}: {str(path)!r}\n")
    assert sg.load(path) == "old"
    assert list(path.parent.iterdir()) == [path]


def test_interrupted(path, monkeypatch):
    def interrupt(x):
        raise KeyboardInterrupt

    monkeypatch.setattr(files, "_pieces", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sg.save(path, sg.ones(2))
    assert sg.load(path) == "old"
    assert list(path.parent.iterdir()) == [path]


def test_a_reader_sees_one_whole_save_of_several(path):
    def save_and_load(number):
        sg.save(path, [number, sg.full(50_000, number)])
        number, x = sg.load(path)
        return bool((x == number).all())

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(save_and_load, range(20)))


def test_a_link_and_the_permissions_stay(path):
    path.chmod(0o640)
    link = path.with_name("l" * 255)
    link.symlink_to(path)
    sg.save(link, "new")
    assert (link.is_symlink(), sg.load(path), stat.S_IMODE(path.stat().st_mode)) == (True, "new", 0o640)


def test_what_is_not_a_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="not a regular file"):
        sg.save(tmp_path / "pipe", 1)
    with pytest.raises(IsADirectoryError):
        sg.save(tmp_path, 1)
    with pytest.raises(FileNotFoundError, match="absent/state'"):
        sg.save(tmp_path / "absent" / "state", 1)
    assert [each.name for each in tmp_path.iterdir()] == ["pipe"]
