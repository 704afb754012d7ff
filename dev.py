"""Set up .venv in this checkout, then train the digits example, run the tests, linters or benchmarks, or check a GPU.

It needs Python 3.11 or later and nothing else. Options that it does not know go on to what it runs.
"""

import argparse
import importlib.util
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

if sys.version_info < (3, 11):  # noqa: UP036 (this is the first thing that a new user runs, with any Python)
    sys.exit(f"samegrad needs Python 3.11 or later, and this is {sys.version.split()[0]}")

import tomllib

CHECKOUT = Path(__file__).resolve().parent
VENV = CHECKOUT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
INSTALLED = VENV / "samegrad-installed.txt"
GPU_VENV = CHECKOUT / ".venv-gpu"
TORCH = "torch>=2.6"  # the one peer that `gpu` races
MXNET_VENV = VENV / "mxnet"
PIP_INSTALL = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile")


def run(*command: str | Path) -> int:
    """Run a command in the checkout and return its exit status."""
    return subprocess.run(command, cwd=CHECKOUT, check=False).returncode


def say(message: str) -> None:
    """Tell the user what is going on, apart from the output that they asked for."""
    print(f"dev.py: {message}", file=sys.stderr, flush=True)


def requirements(*extras: str) -> dict[str, str]:
    """What pip is given for the packages of this checkout, editable, with those extras and groups of the root.

    Each has a record that holds a package's metadata, so that a new dependency or entry point is installed too.
    """
    root = pyproject(CHECKOUT)
    offered = root["project"]["optional-dependencies"] | root["dependency-groups"]
    wanted = [*root["project"]["dependencies"], *(each for extra in extras for each in offered[extra])]
    local = {
        f"{each['name']}=={each['version']}": (f"--editable={folder}", each) for folder, each in packages().items()
    }
    return {local[each][0] if each in local else each: ascii(local.get(each, each)) for each in wanted}


def pyproject(folder: Path) -> Any:
    """The settings of the distribution in that folder."""
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))


def packages() -> dict[Path, Any]:
    """The metadata of core and of each backend."""
    folders = [CHECKOUT / "core", *(path.parent for path in CHECKOUT.glob("backends/*/pyproject.toml"))]
    return {folder: pyproject(folder)["project"] for folder in folders}


def create(venv: Path, *options: str) -> None:
    """Make a virtual environment with the Python that runs this."""
    say(f"creating {venv}")
    if run(sys.executable, "-m", "venv", *options, venv):
        sys.exit("dev.py: cannot create a virtual environment; on Debian or Ubuntu: sudo apt install python3-venv")


def install(*extras: str) -> None:
    """Install the packages of this checkout with those extras and groups. Only once, if nothing changed."""
    if not INSTALLED.exists() or not PYTHON.exists():
        create(VENV)
        INSTALLED.write_text("", "utf-8")
    wanted, installed = requirements(*extras), set(INSTALLED.read_text("utf-8").splitlines())
    if installed.issuperset(wanted.values()):
        return
    say(f"installing samegrad, with what is needed for: {', '.join(extras)}")
    if run(PYTHON, *PIP_INSTALL, *wanted):
        sys.exit("dev.py: pip failed; its reason is above")
    INSTALLED.write_text("\n".join(sorted(installed.union(wanted.values()))), "utf-8")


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


def install_mxnet() -> None:
    """Give the tests MXNet to compare with. It needs an old NumPy, and so a virtual environment of its own."""
    runs_here = (sys.version_info[:2], sysconfig.get_platform()) == ((3, 11), "linux-x86_64")
    if "SAMEGRAD_TEST_MXNET_PYTHON" in os.environ or not runs_here:
        return
    python, installed = MXNET_VENV / PYTHON.relative_to(VENV), MXNET_VENV / INSTALLED.name
    if not (installed.exists() and python.exists()):
        create(MXNET_VENV)
        if run(python, *PIP_INSTALL, "mxnet==1.9.1", "numpy<1.24"):
            say("pip failed, so nothing will be compared with MXNet")
            return
        installed.touch()
    os.environ["SAMEGRAD_TEST_MXNET_PYTHON"] = str(python)


def digits(arguments: Sequence[str]) -> int:
    """Train the digits example; see `digits --help`."""
    opencl = any("opencl" in text for text in (*arguments, os.environ.get("SAMEGRAD_DEVICE", "")))
    install("examples", *(["opencl"] if opencl else []))
    if opencl:
        install_opencl_driver()
    return run(PYTHON, "examples/digits.py", *arguments)


def test(arguments: Sequence[str]) -> int:
    """Run the tests; with --full, every case of the heavy suites; with --long, more rounds of faults too."""
    install("opencl", "cuda", "mpi", "conformance", "examples", "test")
    install_opencl_driver()
    install_mxnet()
    lengths = {"--full": "SAMEGRAD_TEST_FULL", "--long": "SAMEGRAD_TEST_LONG"}
    os.environ.update({variable: "1" for flag, variable in lengths.items() if flag in arguments})
    workers = str(min(os.cpu_count() or 1, 4))
    options = [argument for argument in arguments if argument not in lengths]
    return run(PYTHON, "-m", "pytest", "--quiet", "--numprocesses", workers, "--dist", "worksteal", *options)


def lint(arguments: Sequence[str]) -> int:
    """Check the style, the formatting, the types and the layers."""
    if arguments:
        sys.exit(f"dev.py: lint takes no options, but got {' '.join(arguments)}")
    install("opencl", "cuda", "mpi", "conformance", "examples", "test", "lint", "docs")  # CI then runs pip only once
    checks = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])
    return max([run(SCRIPTS / program, *options) != 0 for program, *options in checks])


def docs(arguments: Sequence[str]) -> int:
    """Build the manual and the API reference as a site, in the folder site."""
    install("docs")
    status = run(PYTHON, "-m", "sphinx", "--quiet", "--fail-on-warning", "--fresh-env", *arguments, "docs", "site")
    if status == 0:
        say(f"the site starts at {CHECKOUT / 'site' / 'index.html'}")
    return status


def race(arguments: Sequence[str]) -> int:
    """Install PyTorch, JAX and tinygrad, and time samegrad beside them; see `race --help`."""
    install("opencl", "examples", "benchmarks")
    if any("opencl" in argument for argument in arguments):
        install_opencl_driver()
    return run(PYTHON, "benchmarks/race.py", *arguments)


def gpu(arguments: Sequence[str]) -> int:
    """Check and time samegrad on this machine's GPU, and write gpu-report.md; see `gpu --help`."""
    parser = argparse.ArgumentParser(prog="dev.py gpu", description=gpu.__doc__, allow_abbrev=False)
    parser.add_argument("--wheels", type=Path, metavar="FOLDER", help="install from what `dev.py wheels` fetched")
    parser.add_argument("--report", type=Path, default="gpu-report.md", metavar="FILE", help="write the report there")
    parser.epilog = "Also --devices cuda,opencl, --minutes 7, --seconds 0.5 and names of workloads; see docs/cuda.md."
    options, rest = parser.parse_known_args(arguments)
    if options.wheels and not options.wheels.is_dir():
        parser.error(f"there is no folder {options.wheels}; fill one with: python3 dev.py wheels FOLDER")

    # It sees the packages of the Python that runs this, since such a machine often has PyTorch and CuPy already.
    python = GPU_VENV / PYTHON.relative_to(VENV)
    link = Path(sysconfig.get_path("purelib", "venv", {"base": GPU_VENV}), "zz-host.pth")
    inherited = [*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
    lines = "".join(f"import site; site.addsitedir({folder!a})\n" for folder in inherited)
    if not (python.exists() and link.exists() and link.read_text("utf-8") == lines):
        create(GPU_VENV, "--clear", *(["--without-pip"] if importlib.util.find_spec("pip") else []))
        link.write_text(lines, "utf-8")

    cuda = cuda_extra()
    source = ["--no-index", "--find-links", options.wheels.resolve()] if options.wheels else []
    extras = [cuda, "conformance", "opencl"]
    # PyPI's PyTorch is built for CUDA 13, and would bring its libraries.
    wanted = [*requirements(*extras), *([TORCH] if cuda == "cuda" else [])]
    say(f"installing samegrad[{','.join(extras)}]")
    if run(python, *PIP_INSTALL, *source, *wanted):
        say("pip failed; trying each package alone, so that the report can say what is missing")
        for each in wanted:
            run(python, *PIP_INSTALL, *source, each)
    return run(python, "benchmarks/gpu_report.py", "--report", options.report.resolve(), *rest)


def cuda_extra() -> str:
    """The extra for the CuPy that is installed, or else for the driver."""
    installed = [path.name for folder in site.getsitepackages() for path in Path(folder).glob("cupy_cuda*")]
    if installed:
        return "cuda12" if installed[0].startswith("cupy_cuda12") else "cuda"
    try:
        banner = subprocess.run(["nvidia-smi"], capture_output=True, text=True, timeout=20, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return "cuda"
    return "cuda12" if re.search(r"CUDA Version: 12\.", banner) else "cuda"


def wheels(arguments: Sequence[str]) -> int:
    """Fetch what `gpu --wheels FOLDER` installs, for a machine without a network."""
    parser = argparse.ArgumentParser(prog="dev.py wheels", description=wheels.__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--lean", action="store_true", help="for a machine that has PyTorch and CuPy")
    choice.add_argument("--cuda12", action="store_true", help="for a machine whose driver runs only CUDA 12")
    parser.epilog = "Other options go to pip download, such as --python-version 3.12."
    options, rest = parser.parse_known_args(arguments)
    large = [] if options.lean else ["cuda12"] if options.cuda12 else ["cuda"]
    wanted = {*requirements("conformance", "opencl", *large), *([TORCH] if "cuda" in large else [])}.union(
        *(each["dependencies"] for each in packages().values())
    )
    wanted = {each for each in wanted if not each.startswith(("--editable", "samegrad"))}
    builders = ["hatchling>=1.27", "editables"]
    download = ["-m", "pip", "download", "--disable-pip-version-check", "--only-binary=:all:"]
    return run(sys.executable, *download, "--dest", options.folder.resolve(), *rest, *sorted(wanted), *builders)


def main() -> int:
    """Run the command that was named."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (digits, test, lint, docs, race, gpu, wheels):
        commands.add_parser(command.__name__, help=command.__doc__, add_help=False).set_defaults(run=command)
    options, arguments = parser.parse_known_args()
    # Packages are installed without bytecode, and with this set each of the many processes would compile them anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    try:
        return int(options.run(arguments))
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
