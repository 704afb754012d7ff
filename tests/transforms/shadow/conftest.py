import tempfile

import pytest


@pytest.fixture(autouse=True)
def _reports_go_to_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
