"""Read a backend's environment variables."""

import os

from ...contract import BackendUnavailableError


def is_switched_on(variable: str) -> bool:
    """Whether it is 1. A word such as "false" is refused, since a guess could turn it the wrong way."""
    text = os.environ.get(variable, "")
    if text not in ("", "0", "1"):
        raise BackendUnavailableError(f"{variable} is {text!r}, and must be 0 or 1", f"unset {variable}")
    return text == "1"
