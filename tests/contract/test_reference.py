"""The reference of the contract says what the hook specification says."""

from samegrad._devices.validation import HOOKS
from tests.contract import reference


def test_the_page_is_current():
    current = reference.PAGE.read_text("utf-8") == reference.page()
    assert current, f"docs/contract.md is out of date; run: {reference.COMMAND}"


def test_every_hook_has_a_section_with_its_terms():
    page = reference.page()
    for name, spec in HOOKS.items():
        assert f"\n### {name}\n\n`{name}(" in page
        assert spec.__doc__.splitlines()[0] in page
