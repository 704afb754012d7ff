"""The origin of a clone goes into installed metadata without its secrets."""

import pytest

import hatch_build


@pytest.mark.parametrize(
    ("origin", "public"),
    [
        ("https://example.invalid/a/samegrad.git", "https://example.invalid/a/samegrad.git"),
        ("https://someone:secret@example.invalid:8443/samegrad", "https://example.invalid:8443/samegrad"),
        ("https://secret@example.invalid/samegrad", "https://example.invalid/samegrad"),
        ("ssh://git@example.invalid/samegrad", "ssh://git@example.invalid/samegrad"),
        ("ssh://git:secret@example.invalid/samegrad", "ssh://git@example.invalid/samegrad"),
        ("file:///srv/samegrad", "file://localhost/srv/samegrad"),
        ("/srv/samegrad", "file://localhost/srv/samegrad"),
    ],
)
def test_public_url(origin, public):
    assert hatch_build._public(origin) == public
