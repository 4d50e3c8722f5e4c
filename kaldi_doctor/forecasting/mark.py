"""What tells a directory written by `egs --out-dir` from one that real jobs wrote."""

import os

MARK = "FORECAST"


def is_forecast(folder: str | os.PathLike[str]) -> bool:
    return os.path.isfile(os.path.join(folder, MARK))
