"""The number of threads: what is chosen, and what the system allows."""

import os

import numpy as np
import pytest

import samegrad as sg
from samegrad.kit import processors, threads

V1, V2 = "cgroup cgroup rw,cpu,cpuacct", "cgroup2 cgroup2 rw"


def version_1(folder, quota):
    return {f"{folder}cpu.cfs_quota_us": quota, f"{folder}cpu.cfs_period_us": "100000"}


@pytest.fixture(autouse=True)
def eight_processors(monkeypatch, tmp_path):
    monkeypatch.delenv("SAMEGRAD_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(processors, "_PROCESS", tmp_path)
    monkeypatch.setattr(threads, "chosen", None)


@pytest.mark.parametrize(
    ("group", "root", "kind", "files", "expected"),
    [
        ("0::/", "/", V2, {"cpu.max": "max 100000"}, 8),
        ("0::/", "/", V2, {"cpu.max": "150000 100000"}, 2),
        ("0::/", "/", V2, {"cpu.max": "1600000 100000"}, 8),
        ("0::/pod/app", "/", V2, {"pod/app/cpu.max": "500000 100000", "pod/cpu.max": "300000 100000"}, 3),
        ("0::/pod/app", "/", V2, {"pod/app/cpu.max": "1000 100000", "pod/cpu.max": "max 100000"}, 1),
        ("0::/pod/app", "/", V2, {"other/cpu.max": "100000 100000", "pod/cpu.max": "nonsense"}, 8),
        ("3:cpu,cpuacct:/", "/", V1, version_1("", "-1"), 8),
        ("3:cpu,cpuacct:/docker/abc", "/docker/abc", V1, version_1("", "400000"), 4),
        ("3:cpu,cpuacct:/jobs/7", "/", V1, version_1("jobs/7/", "250000"), 3),
        ("3:cpuset:/", "/", "cgroup cgroup rw,cpuset", version_1("", "100000"), 8),
    ],
)
def test_the_default_honours_a_containers_quota(group, root, kind, files, expected, tmp_path):
    mount = tmp_path / "control groups"
    for name, text in files.items():
        (mount / name).parent.mkdir(parents=True, exist_ok=True)
        (mount / name).write_text(text + "\n")
    point = str(mount).replace(" ", "\\040")
    (tmp_path / "cgroup").write_text(f"4:memory:/elsewhere\n{group}\n")
    (tmp_path / "mountinfo").write_text(f"1 0 0:1 / / rw - ext4 disk rw\n2 1 0:2 {root} {point} rw shared:3 - {kind}\n")
    assert sg.get_num_threads() == expected


def test_python_comes_before_the_environment_and_that_before_the_affinity(monkeypatch):
    assert sg.get_num_threads() == 8
    monkeypatch.setenv("SAMEGRAD_NUM_THREADS", "5")
    for count, expected in [(np.int64(2), 2), (1000, 256), (None, 5)]:
        sg.set_num_threads(count)
        assert sg.get_num_threads() == expected


@pytest.mark.parametrize(("count", "error"), [(0, ValueError), (1.5, TypeError), ("2", TypeError), (True, TypeError)])
def test_a_bad_count_changes_nothing(count, error):
    with pytest.raises(error, match="number of threads") as caught:
        sg.set_num_threads(count)
    assert isinstance(caught.value, sg.Error)
    assert sg.get_num_threads() == 8


@pytest.mark.parametrize(
    ("variables", "own", "expected"),
    [
        ({"MPI_LOCALNRANKS": "2"}, 8, 4),
        ({"MPI_LOCALNRANKS": "3"}, 8, 2),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "16"}, 8, 1),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "2"}, 4, 4),  # the launcher has bound each rank to its half
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "2"}, 1, 1),
        ({"SLURM_STEP_TASKS_PER_NODE": "4(x2),2", "SLURM_NODEID": "1"}, 8, 2),
        ({"SLURM_STEP_TASKS_PER_NODE": "4(x2),2", "SLURM_NODEID": "2"}, 8, 4),
        ({"MPI_LOCALNRANKS": "2", "SAMEGRAD_NUM_THREADS": "7"}, 8, 7),
    ],
)
def test_the_ranks_on_one_machine_share_it(variables, own, expected, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(8 if process else own))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert sg.get_num_threads() == expected
