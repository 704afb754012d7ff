"""The Python examples of the manual run, and its links lead somewhere."""

import re

import pytest

from tests.environment import CHECKOUT, usable_device
from tests.release.surface import NAMESPACES

PAGES = {path.name: path for path in [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]}
EXAMPLES = {name: re.findall(r"(?ms)^```python\n(.*?)^```", path.read_text("utf-8")) for name, path in PAGES.items()}


@pytest.mark.parametrize("page", [name for name in PAGES if EXAMPLES[name]])
def test_examples_run(page):
    source = "\n".join(EXAMPLES[page])
    if 'device="opencl"' in source:
        usable_device("opencl")
    exec(compile(source, page, "exec"), {"__name__": "example"})


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / (file or page)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_api_reference_has_every_public_namespace():
    pages = "".join(path.read_text("utf-8") for path in (CHECKOUT / "docs" / "api").glob("*.rst"))
    assert sorted(re.findall(r"automodule:: (\S+)", pages)) == sorted([*NAMESPACES, "samegrad.mxnet"])
