"""A rank that dies ends the job, and ranks that finish at different times do not."""

import pytest

from tests.distributed.launching import run

START = """
import os, signal, sys, threading, time
import samegrad as sg
from samegrad.distributed import barrier
"""


def job(dying, surviving="barrier()", first="barrier()"):
    code = (
        f"{START}{first}\nif os.environ['PMI_RANK'] == '1':\n    {dying}\nelse:\n    {surviving}\n    print('went on')"
    )
    return run(
        "-c", code.replace("os.environ['PMI_RANK']", "(os.getenv('PMI_RANK') or os.getenv('PMIX_RANK'))"), ranks=2
    )


@pytest.mark.parametrize(
    ("dying", "surviving", "words"),
    [
        ("1 / 0", "barrier()", "barrier cannot finish, because rank 1 exited, by ZeroDivisionError"),
        ("threading.Thread(target=time.sleep, args=[900]).start(); 1 / 0", "time.sleep(900)", "ZeroDivisionError"),
        ("sys.exit(0)", "sg.jit(sg.distributed.all_reduce)(sg.ones(2))", "all_reduce cannot finish, because rank 1"),
        pytest.param("sys.exit(3)", "barrier()", "rank 1 exited", marks=pytest.mark.full),
        ("pass", "while True:\n        try: barrier()\n        except sg.Error: pass", ""),
        ("os._exit(5)", "barrier()", ""),
        ("os.kill(os.getpid(), signal.SIGKILL)", "barrier()", ""),
    ],
    ids=["exception", "exception-unwatched", "exit-0", "exit-3", "error-ignored", "os-exit", "killed"],
)
def test_a_death_ends_the_job(dying, surviving, words):
    done = job(dying, surviving)
    assert done.returncode != 0
    assert words in done.stderr
    assert "went on" not in done.stdout


@pytest.mark.full
def test_an_abrupt_exit_with_status_zero_ends_the_job():
    """The launcher may then report that status as the job's."""
    assert "went on" not in job("os._exit(0)").stdout


def test_an_exception_before_the_first_collective_ends_the_job():
    done = job("1 / 0", first="")
    assert done.returncode != 0
    assert "ZeroDivisionError" in done.stderr


@pytest.mark.full
def test_an_exit_before_the_first_collective_ends_the_job_in_time():
    done = job("sys.exit(0)", first="sg.distributed._launcher._SECONDS_TO_START = 1")
    assert done.returncode != 0
    assert "_wait_for_all_ranks_to_start" in done.stderr


def test_one_rank_may_work_on_after_the_others_have_finished():
    done = job("sys.exit(0)", "time.sleep(2.5)")
    assert (done.returncode, done.stdout, done.stderr) == (0, "went on\n", "")


@pytest.mark.full
def test_the_user_may_start_and_finalize_mpi():
    done = job("MPI.Finalize()", "MPI.Finalize()", first="from mpi4py import MPI; barrier()")
    assert (done.returncode, done.stdout) == (0, "went on\n")


@pytest.mark.full
def test_threads_do_not_keep_a_job_alive_whose_ranks_have_all_failed():
    done = job("1 / 0", first="barrier(); threading.Thread(target=time.sleep, args=[900]).start()")
    assert done.returncode != 0
    assert "rank 1 exited, by ZeroDivisionError" in done.stderr


@pytest.mark.full
@pytest.mark.parametrize("first", ["from mpi4py import MPI; barrier()", "barrier(); from mpi4py import MPI"])
def test_a_rank_that_finalizes_mpi_has_left(first):
    done = job("try: 1 / 0\n    finally: MPI.Finalize()", first=first)
    assert done.returncode != 0
    assert "barrier cannot finish, because rank 1 exited" in done.stderr
    assert "ZeroDivisionError" in done.stderr


@pytest.mark.full
def test_mpi4py_may_start_and_finalize_mpi():
    done = job("pass", "pass", first="from mpi4py import MPI; barrier()")
    assert (done.returncode, done.stdout, done.stderr) == (0, "went on\n", "")
