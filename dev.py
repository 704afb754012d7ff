"""Set up .venv in this checkout, then train the digits example, run the tests or run the linters.

It needs Python 3.11 or later and nothing else. Options that it does not know go on to the example or to pytest.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 (this is the first thing that a new user runs, with any Python)
    sys.exit(f"samegrad needs Python 3.11 or later, and this is {sys.version.split()[0]}")

import tomllib

CHECKOUT = Path(__file__).resolve().parent
VENV = CHECKOUT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
INSTALLED = VENV / "samegrad-installed.txt"


def run(*command: str | Path) -> int:
    """Run a command in the checkout and return its exit status."""
    return subprocess.run(command, cwd=CHECKOUT, check=False).returncode


def say(message: str) -> None:
    """Tell the user what is going on, apart from the output that they asked for."""
    print(f"dev.py: {message}", file=sys.stderr, flush=True)


def install(*extras: str) -> None:
    """Install the packages of this checkout, editable, with those extras of the root. Only once, if nothing changed."""
    if not INSTALLED.exists() or not PYTHON.exists():
        say(f"creating {VENV}")
        if run(sys.executable, "-m", "venv", VENV):
            sys.exit("dev.py: cannot create a virtual environment; on Debian or Ubuntu: sudo apt install python3-venv")
        INSTALLED.write_text("", "utf-8")

    root = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    local = {}
    for path in (CHECKOUT / "core" / "pyproject.toml", *CHECKOUT.glob("backends/*/pyproject.toml")):
        project = tomllib.loads(path.read_text("utf-8"))["project"]
        local[f"{project['name']}=={project['version']}"] = (f"--editable={path.parent}", project)
    wanted = [*root["dependencies"], *(each for extra in extras for each in root["optional-dependencies"][extra])]
    # A package's metadata is part of its record, so that a new dependency or entry point is installed too.
    records = {ascii(local.get(requirement, requirement)) for requirement in wanted}
    installed = set(INSTALLED.read_text("utf-8").splitlines())
    if records <= installed:
        return
    say(f"installing samegrad[{','.join(extras)}]")
    targets = [local[requirement][0] if requirement in local else requirement for requirement in wanted]
    if run(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile", *targets):
        sys.exit("dev.py: pip failed; its reason is above")
    INSTALLED.write_text("\n".join(sorted(records | installed)), "utf-8")


def install_opencl_driver() -> None:
    """Install PoCL, which runs OpenCL on the CPU, if there is no driver and apt can be used."""
    if not shutil.which("apt-get") or any(Path("/etc/OpenCL/vendors").glob("*.icd")):
        return
    say("there is no OpenCL driver; installing pocl-opencl-icd with apt")
    # sudo may ask for a password only where someone is there to type it.
    as_root = [] if os.geteuid() == 0 else ["sudo"] if sys.stdin.isatty() else ["sudo", "--non-interactive"]
    if not as_root or shutil.which("sudo"):
        apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run(*apt, "update")  # it fails if any one source does, and the one that we need may have worked
        if run(*apt, "install", "--yes", "--no-install-recommends", "pocl-opencl-icd") == 0:
            return
    say("that failed, so opencl will be unavailable; as root, run: apt-get install pocl-opencl-icd")


def digits(arguments: Sequence[str]) -> int:
    """Train the digits example; see `digits --help`."""
    opencl = any("opencl" in text for text in (*arguments, os.environ.get("SAMEGRAD_DEVICE", "")))
    install("examples", *(["opencl"] if opencl else []))
    if opencl:
        install_opencl_driver()
    return run(PYTHON, "examples/digits.py", *arguments)


def test(arguments: Sequence[str]) -> int:
    """Run the tests; with --full, every case of the heavy suites."""
    install("opencl", "cuda", "conformance", "examples", "test")
    install_opencl_driver()
    if "--full" in arguments:
        os.environ["SAMEGRAD_TEST_FULL"] = "1"
    workers = str(min(os.cpu_count() or 1, 4))
    options = [argument for argument in arguments if argument != "--full"]
    return run(PYTHON, "-m", "pytest", "--quiet", "--numprocesses", workers, "--dist", "worksteal", *options)


def lint(arguments: Sequence[str]) -> int:
    """Check the style, the formatting, the types and the layers."""
    if arguments:
        sys.exit(f"dev.py: lint takes no options, but got {' '.join(arguments)}")
    install("opencl", "cuda", "conformance", "examples", "test", "lint")
    checks = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])
    return max([run(SCRIPTS / program, *options) != 0 for program, *options in checks])


def main() -> int:
    """Run the command that was named."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (digits, test, lint):
        commands.add_parser(command.__name__, help=command.__doc__, add_help=False).set_defaults(run=command)
    options, arguments = parser.parse_known_args()
    try:
        return int(options.run(arguments))
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
