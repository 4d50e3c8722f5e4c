import pytest


@pytest.fixture(autouse=True)
def _in_scratch_directory(tmp_path, tmp_path_factory, monkeypatch):
    """Paths in tables resolve against the working directory. Each test has a cache of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "caches" / tmp_path.name))
