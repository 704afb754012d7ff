"""The disk cache gives back what was put, or nothing."""

import os
import shutil

import pytest

from samegrad.kit.cache import DiskCache


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("SAMEGRAD_CACHE_DIR", str(tmp_path / "cache"))
    return DiskCache("things", max_bytes=4000)


def test_entries_outlive_the_object(cache):
    assert cache.get("key") is None
    cache.put("key", b"old")
    cache.put("key", b"new")
    cache.put("empty", b"")
    assert [DiskCache("things").get(key) for key in ("key", "empty")] == [b"new", b""]
    assert DiskCache("others").get("key") is None


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:-1] + b"?"])
def test_a_damaged_entry_is_a_miss(cache, damage):
    cache.put("key", b"value")
    (entry,) = cache.directory.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.get("key") is None


def test_an_entry_copied_over_another_is_a_miss(cache):
    cache.put("a", b"a")
    cache.put("b", b"b")
    shutil.copy(*cache.directory.iterdir())
    assert [cache.get("a"), cache.get("b")] in ([b"a", None], [None, b"b"])


def test_a_file_in_place_of_the_folder(cache, tmp_path):
    (tmp_path / "cache").touch()
    cache.put("key", b"value")
    assert cache.get("key") is None


@pytest.mark.skipif(not hasattr(os, "geteuid"), reason="this system has no POSIX permissions")
def test_a_folder_that_others_may_write_is_not_trusted(cache):
    cache.put("key", b"value")
    cache.directory.chmod(0o777)
    assert cache.get("key") is None


def test_the_entries_used_longest_ago_make_room(cache):
    for age, key in enumerate("abc"):
        cache.put(key, bytes(1000))
        os.utime(cache._path(key), (age, age))
    cache.get("a")
    cache.put("d", bytes(1000))
    assert [key for key in "abcd" if cache.get(key)] == ["a", "c", "d"]


@pytest.mark.parametrize(("name", "size"), [("", 9), ("..", 9), ("a/b", 9), (None, 9), ("a", 0), ("a", "1G")])
def test_bad_arguments(name, size):
    with pytest.raises(ValueError, match="one folder" if size == 9 else "max_bytes"):
        DiskCache(name, max_bytes=size)
