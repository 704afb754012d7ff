"""The table of operations. A new operation needs a row in it, and is then covered by the tests and by the suite."""

from . import arrays, networks

OPERATIONS = (*arrays.ROWS, *networks.ROWS)
