#!/usr/bin/env python3
"""Print the dependencies in setup.cfg, each pinned to its lowest allowed version, as requirements for pip."""

import configparser
import re
import sys
from pathlib import Path


def pinned(requirement: str) -> str:
    parts = re.fullmatch(r"([\w.-]+)\s*>=\s*([\w.]+)[^;]*(;.*)?", requirement)
    if not parts:
        sys.exit(f"setup.cfg: write the lowest version of '{requirement}', as in name>=1.0")
    name, version, marker = parts.groups("")
    return f"{name}=={version}{marker}"


def main() -> None:
    setup = configparser.ConfigParser()
    setup.read(Path(__file__).parent.parent / "setup.cfg", encoding="utf-8")
    for requirement in setup["options"]["install_requires"].strip().splitlines():
        print(pinned(requirement))


if __name__ == "__main__":
    main()
