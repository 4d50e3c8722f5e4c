"""The marker file that `egs --out-dir` writes, so that its directory is never taken for one of real jobs."""

import os

MARK = "FORECAST"


def is_forecast(folder: str | os.PathLike[str]) -> bool:
    return os.path.isfile(os.path.join(folder, MARK))
