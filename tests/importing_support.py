"""Import a manifest that is given as text, and read the result."""

from pathlib import Path

from kaldi_doctor import CheckOptions, ImportOptions, ReadSettings, import_manifest


def imported(content, name="list.csv", *, level="tables", toolkit="kaldi", no_text=False, **reading):
    """The directory is `data`."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    options = CheckOptions(toolkit=toolkit, no_text=no_text)
    return import_manifest(name, "data", ImportOptions(**reading), options, ReadSettings(level, nj=1), overwrite=True)


def table(name):
    lines = Path("data", name).read_text(encoding="utf-8").split("\n")[:-1]
    return dict(line.partition(" ")[::2] for line in lines)


def left_out(result):
    return {each.code: list(each.lines) for each in result.left_out}
