"""Replace the start of the paths in an scp entry, also inside a pipe."""

import functools
import re
import shlex

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted


@functools.cache
def _pattern(old: str, new: str, is_pipe: bool) -> re.Pattern[str]:
    """In a pipe, a path starts after a blank, a quote, or the mark that ends an option's name or a specifier."""
    start, end = (r"""(?<![^\s'"=:,<(|])""", r"""(?![^/\s'":,|)])""") if is_pipe else ("^", r"(?=/|$|:\d)")
    # If the new place lies inside the old, the paths that are there already must not move again.
    not_moved = f"(?!{re.escape(new)}{end})" if new.startswith(f"{old}/") else ""
    return re.compile(f"{start}{not_moved}{re.escape(old)}{end}{'' if new else '/?'}")


def relocated_entry(entry: str, old: str, new: str) -> str:
    """Only whole parts of a path match: /disk moves /disk/a.wav, and leaves /disk2/a.wav and /mnt/disk/a.wav."""
    old, new, is_pipe = old.rstrip("/"), new.rstrip("/"), entry.endswith(("|", "]")) and "|" in entry
    pattern = _pattern(old, new, is_pipe)
    if is_pipe and new and shlex.quote(new) != new and pattern.search(entry):
        if re.search("""['"]""", entry):
            raise DoctorError(f"--relocate: {quoted(new)} would need quoting inside the quotes of {quoted(entry)}")
        new = shlex.quote(new)
    return pattern.sub(lambda _match: new, entry)
