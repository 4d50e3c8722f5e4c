import os
import random
from pathlib import Path

from kaldi_doctor.media.real_paths import RealPaths


def test_random_paths_resolve_as_the_library_resolves_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a/b").mkdir(parents=True)
    Path("a/b/f").touch()
    for link, target in {"to_b": "a/b", "a/up": "..", "a/b/to_f": "f", "broken": "/gone/away/f"}.items():
        os.symlink(target, link)
    rng, real_path = random.Random(1), RealPaths()
    parts = ["a", "b", "f", "to_b", "up", "to_f", "broken", "absent", ".", "..", ""]
    for _ in range(3000):
        path = rng.choice(["", "/", f"{tmp_path}/"]) + "/".join(rng.choices(parts, k=rng.randint(1, 4)))
        assert real_path(path) == os.path.realpath(path), path
