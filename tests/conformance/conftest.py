"""Install backends so that the suite's worker processes find them too."""

import pytest

from tests.devices.conftest import install  # noqa: F401


@pytest.fixture
def install_from(install):  # noqa: F811
    """A function of a backend's name, and of the module and the attribute that hold its plugin."""

    def install_from(name, module, attribute):
        install(name, f"from {module} import {attribute} as plugin")
        return name

    return install_from


@pytest.fixture
def broken(install_from):
    return lambda name: install_from(name, "tests.conformance.broken", f"plugin_{name}")
