"""Let pip install the root distribution from a checkout or a git URL, where no index has its siblings.

The pins on the siblings become references to the same checkout or commit. Release wheels, which come from
`python -m build`, keep their pins; uv finds the siblings through the workspace.
"""

import os
import subprocess
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SiblingsHook(BuildHookInterface):  # type: ignore[type-arg]
    """A build hook, since a metadata hook may only fill in fields that are declared dynamic."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if "PIP_BUILD_TRACKER" not in os.environ or not (root / "backends").is_dir():
            return
        if version == "editable":
            raise RuntimeError(
                "the samegrad distribution holds no code, so it cannot be editable; "
                "run: pip install -e core -e backends/cpu -e backends/opencl -e backends/cuda"
            )
        commit = _cloned_commit(root)
        references = {}
        for folder in (root / "core", *(path.parent for path in root.glob("backends/*/pyproject.toml"))):
            project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
            url = f"{commit}#subdirectory={folder.relative_to(root).as_posix()}" if commit else folder.as_uri()
            references[f"{project['name']}=={project['version']}"] = f"{project['name']} @ {url}"
        core = self.metadata.core
        for requirements in (core.dependencies, *core.optional_dependencies.values()):
            requirements[:] = [references.get(requirement, requirement) for requirement in requirements]


def _cloned_commit(root: Path) -> str | None:
    """The URL of the commit if `root` is pip's temporary clone, which may be gone when the siblings are needed."""
    temporary = any(
        path.name.startswith(("pip-req-build-", "pip-install-", "pip-wheel-")) for path in (root, root.parent)
    )
    if not temporary or not (root / ".git").exists():
        return None

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True, text=True).stdout.strip()

    return f"git+{_public(git('config', '--get', 'remote.origin.url'))}@{git('rev-parse', 'HEAD')}"


def _public(origin: str) -> str:
    """The URL without credentials, which would otherwise be stored in the installed metadata."""
    url = urlsplit(origin)
    user, _, host = url.netloc.rpartition("@")
    if url.scheme == "ssh" and user:
        host = f"{user.partition(':')[0]}@{host}"  # ssh needs the login name, which is no secret
    # Older versions of pip refuse a reference without a host.
    return url._replace(scheme=url.scheme or "file", netloc=host or "localhost").geturl()
