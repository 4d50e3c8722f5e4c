import pytest


@pytest.fixture(autouse=True)
def _in_scratch_directory(tmp_path, monkeypatch):
    """Paths in tables resolve against the working directory."""
    monkeypatch.chdir(tmp_path)
