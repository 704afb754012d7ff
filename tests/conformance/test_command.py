"""`samegrad conformance`: its exit status, its reports, and what it makes of bad input."""

import html.parser
import json
import os
import signal
import subprocess
import sys

import pytest

from samegrad._cli import main


def conformance(*arguments):
    return main(["conformance", *map(str, arguments)])


def plugin_with(body):
    return f"from tests.conformance.broken import *\nclass plugin(Sound):\n    {body}"


def test_a_filtered_run_passes_without_proving_the_device(tmp_path, capsys):
    path = tmp_path / "report.json"
    assert conformance("--kernel", "exp,floor", "--level", "kernels", "--json", path) == 0
    report = json.loads(path.read_text())
    assert (report["version"], report["passed"], report["conforms"], report["failures"]) == (1, True, False, [])
    assert report["matrix"] == {
        name: dict.fromkeys(("float32", "float16", "float64"), "native") for name in ("floor", "exp")
    }
    assert "Only a run without filters" in capsys.readouterr().out


def test_a_skip_is_no_pass(install_from, tmp_path, capsys):
    install_from("tiny", "tests.devices.smallest", "Smallest")
    path = tmp_path / "report.json"
    assert conformance("--device", "tiny", "--kernel", "tanh", "--level", "kernels", "--json", path) == 0
    report = json.loads(path.read_text())
    assert report["counts"] == {"passed": 1, "failed": 0, "blocked": 0, "skipped": 2}
    assert report["matrix"] == {"tanh": {"float32": "decomposed", "float16": "unsupported", "float64": "unsupported"}}
    assert "samegrad stands in: tanh." in capsys.readouterr().out
    assert conformance("--device", "tiny", "--match", "kernels/exp/float64") == 1
    assert "Nothing was checked" in capsys.readouterr().out


def test_a_backends_text_stays_text(install, tmp_path, capsys):
    description = "<img src=x onerror=alert(1)> [/bold]"
    devices = f"devices = hookimpl(lambda self: [DeviceInfo(description={description!r})])"
    install("sly", plugin_with(f"{devices}; atan2 = staticmethod(raises_system_exit)"))
    path = tmp_path / "report.html"
    assert conformance("--device", "sly", "--match", "kernels/atan2/float32", "--html", path) == 1
    shown = capsys.readouterr().out
    assert description in shown
    assert "[bold]\\x1b[2J" in shown

    tags, text = set(), []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.handle_data = text.append
    parser.feed(path.read_text("utf-8"))
    assert not tags & {"script", "img", "link"}
    assert description in text
    assert "<script>alert(1)</script>" in "".join(text)


def test_the_rest_runs_after_a_crash(broken, tmp_path):
    path = tmp_path / "report.json"
    assert (
        conformance("--device", broken("exits"), "--kernel", "sin,cos,tanh", "--level", "kernels", "--json", path) == 1
    )
    report = json.loads(path.read_text())
    assert [report["matrix"][name]["float32"] for name in ("sin", "cos", "tanh")] == ["native", "failed", "native"]
    assert "a kernel's own words" in report["failures"][0]["details"]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (plugin_with("add = hookimpl(lambda self, a, b, out: None)"), "must take exactly (x, y, out)"),
        (plugin_with("contract_version = 99"), "contract version 99"),
        (plugin_with("devices = hookimpl(lambda self: [DeviceInfo(description='', memory=-1)])"), "memory must be"),
        ("import a_driver_that_is_missing", "a_driver_that_is_missing"),
        ("import os; os.abort()", "loading bad crashes the process"),
        ("import time; time.sleep(600)", "loading bad hangs"),
    ],
    ids=["signature", "version", "declaration", "import", "crash", "hang"],
)
def test_a_plugin_that_is_wrong_fails_once(install, tmp_path, capsys, source, words):
    install("bad", source)
    path = tmp_path / "report.json"
    limit = 0.5 if "sleep" in source else 60
    assert conformance("--device", "bad", "--level", "plugin", "--timeout", limit, "--json", path) == 1
    assert words in capsys.readouterr().out
    assert json.loads(path.read_text())["counts"]["failed"] == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--device", "tpu"], "the installed backends are: cpu"),
        (["--device", "cpu:7"], "that backend has cpu:0"),
        (["--kernel", "ad"], "there is no kernel 'ad'; did you mean add?"),
        (["--kernel", "zzz"], "there is no kernel 'zzz'; there are abs, add"),
        (["--level", "kernel"], "there are plugin, kernels, gradients, programs"),
        (["--match", "nothing like it"], "no check passes all the filters"),
        (["--seed", "-1"], "not -1"),
        (["--jobs", "0"], "at least 1"),
        (["--timeout", "0"], "above 0"),
        (["--json", "no/such/folder/report.json"], "no such folder"),
        (["--html", "."], "it is a folder"),
    ],
)
def test_bad_arguments(capsys, arguments, words):
    assert conformance(*arguments) == 2
    assert words in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="it needs signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interrupted_run_ends_a_worker_that_hangs(install, tmp_path, name):
    hang = f"os.kill(os.getppid(), {getattr(signal, name)}), ctypes.PyDLL(None).sleep(60)"  # holding the GIL
    path = tmp_path / "pid"
    install(
        "stuck", plugin_with(f"exp = hookimpl(lambda self, x, out: [np.savetxt({str(path)!r}, [os.getpid()]), {hang}])")
    )
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        assert conformance("--device", "stuck", "--match", "kernels/exp/float32", "--jobs", 1) == 130
    finally:
        signal.signal(signal.SIGINT, earlier)
    with pytest.raises(ProcessLookupError):
        os.kill(int(float(path.read_text())), 0)


def test_new_backend(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["new-backend", "toy"]) == 0
    assert "samegrad conformance --device toy" in capsys.readouterr().out
    assert main(["new-backend", "toy"]) == 2
    assert "exists already" in capsys.readouterr().err


def test_one_line_in_pytest(broken, tmp_path):
    line = f"test_it = as_pytest({broken('nan_swallowed')!r}, kernels='maximum', levels=['kernels'])"
    (tmp_path / "test_it.py").write_text(
        f"import sys\nsys.path += {sys.path}\nfrom samegrad.conformance import *\n{line}"
    )
    done = subprocess.run([sys.executable, "-m", "pytest", "test_it.py"], cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 2 passed, 9 skipped" in done.stdout
    assert "maximum gives wrong values" in done.stdout
