"""Install backends for the length of one test, the way pip would: as a distribution with an entry point."""

import importlib.metadata
import sys
import types

import pytest

from samegrad._devices import plugins, selection


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A function of a backend's name and either its plugin or the source of a module that defines `plugin`."""
    monkeypatch.syspath_prepend(tmp_path)
    # The real backends keep their Device objects, and what a test loads is forgotten after it.
    monkeypatch.setattr(selection, "_by_name", dict(selection._by_name))
    names, modules = set(), []

    def rescan():
        importlib.invalidate_caches()
        plugins.installed.cache_clear()
        plugins.offered.cache_clear()

    def install(name, plugin, distribution=None):
        distribution = distribution or f"{name}-backend"
        module = distribution.replace("-", "_")
        if isinstance(plugin, str):
            (tmp_path / f"{module}.py").write_text(plugin)
        else:
            sys.modules[module] = types.ModuleType(module)
            sys.modules[module].plugin = plugin
        info = tmp_path / f"{module}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[samegrad.backends]\n{name} = {module}:plugin\n")
        names.add(name)
        modules.append(module)
        # The listing of a folder is cached by its modification time, which may not have moved yet.
        importlib.metadata.MetadataPathFinder().invalidate_caches()
        rescan()

    yield install
    for name in names:
        plugins._outcomes.pop(name, None)
    for module in modules:
        sys.modules.pop(module, None)
    monkeypatch.undo()
    rescan()
