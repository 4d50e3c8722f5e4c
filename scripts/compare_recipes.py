"""Compare --recipe with real bash on every script of a Kaldi checkout that calls chain/train.py once.

Bash runs a copy of each recipe in a scratch directory, where every program is a stand-in (recipe_stand_ins.sh) or a
basic text tool. All of it happens under `unshare`, with no network and with everything else mounted read-only.
"""

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from kaldi_doctor import DoctorError, Forecast, forecast

STAND_INS = Path(__file__).resolve().with_name("recipe_stand_ins.sh")
TOOLS = "awk basename bash cat cut dirname expr grep head mkdir sed seq sort tail tr wc"
SECONDS = 60
CONFINE = """set -e
mount --bind "$0" "$0"
findmnt -rno TARGET | sort -u | while read -r target; do
  case $target in "$0" | /proc* | /sys* | /dev | /dev/pts | /dev/null) ;; *) mount -o remount,bind,ro "$target" ;; esac
done
exec "$@"
"""
WIDE_LAYER = re.compile(r"(?<= )((?:cell-|bottleneck-|small-|big-|[a-z-]*projection-)?dim)=([0-9]+)")


def recipe_scripts(egs: Path) -> Iterator[Path]:
    for path in sorted(egs.rglob("*.sh")):
        is_own = path.is_file() and not path.is_symlink()
        if is_own and len(re.findall(rb"(?m)^[^#\n]*chain/train\.py", path.read_bytes())) == 1:
            yield path


def put_stand_in(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text('#!/usr/bin/env bash\nstand_in "$0" "$@"\n')
    path.chmod(0o755)


def prepare(kaldi: Path, scratch: Path) -> None:
    """The stand-ins, the text tools, and a data directory of the first day."""
    for library in ("steps", "utils"):
        real = kaldi / "egs/wsj/s5" / library
        for folder, _, names in os.walk(real, followlinks=True):
            for name in names:
                put_stand_in(scratch / library / Path(folder, name).relative_to(real))
    # Without `set -e`, it would go round for ever on an option that has no value.
    parser = (kaldi / "egs/wsj/s5/utils/parse_options.sh").read_text().replace("shift 2;", "shift 2 || shift;")
    (scratch / "utils/parse_options.sh").write_text(parser)
    (scratch / "bin").mkdir()
    (scratch / "bin/parse_options.sh").symlink_to(scratch / "utils/parse_options.sh")
    for tool in TOOLS.split():
        (scratch / "bin" / tool).symlink_to(shutil.which(tool) or sys.exit(f"needs {tool}"))
    lengths, utts = random.Random(0), [f"s{number // 5:03d}-{number:04d}" for number in range(1000)]
    (scratch / "train").mkdir()
    (scratch / "train/utt2spk").write_text("".join(f"{utt} {utt[:4]}\n" for utt in utts))
    (scratch / "train/utt2dur").write_text("".join(f"{utt} {lengths.uniform(4, 20):.2f}\n" for utt in utts))


@cache
def copy_recipe(root: Path, scratch: Path) -> Path:
    copy = Path(tempfile.mkdtemp(dir=scratch))
    for folder, inner, names in os.walk(root, followlinks=True):
        inner[:] = [name for name in inner if Path(folder, name) not in (root / "steps", root / "utils")]
        for path in (Path(folder, name) for name in names if Path(folder, name).is_file()):
            target = copy / path.relative_to(root)
            put_stand_in(target)
            if path.suffix in (".sh", ".conf", ".config", ".xconfig"):
                target.write_bytes(b"" if path.name == "path.sh" else path.read_bytes())
    called = {
        name for path in copy.rglob("*.sh") for name in re.findall(rb"(?m)^ *(local/\S+\.sh) ", path.read_bytes())
    }
    for name in map(os.fsdecode, called):
        if not (copy / name).exists():
            put_stand_in(copy / name)
    for library in ("steps", "utils"):
        (copy / library).symlink_to(scratch / library)
    return copy


def run_bash(script: Path, copy: Path, scratch: Path, *options: str, lat_dir: str = "exp") -> list[list[str]]:
    """The calls that the stand-ins got, up to that of train.py."""
    for made in ("data", "exp"):
        shutil.rmtree(copy / made, ignore_errors=True)
    (copy / lat_dir).mkdir(parents=True, exist_ok=True)
    record = scratch / "record"
    record.write_text("")
    environment = {"PATH": str(scratch / "bin"), "BASH_ENV": str(STAND_INS), "RECORD": str(record)}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    limited = [shutil.which("timeout") or "timeout", "--signal=KILL", str(SECONDS), "bash", str(script), *options]
    subprocess.run(limited, cwd=copy, env=environment, start_new_session=True, **quiet)
    return [call.split("\x1f") for call in record.read_text().split("\0")[:-1]]


def reaches_trainer(calls: list[list[str]]) -> bool:
    return bool(calls) and calls[-1][0].endswith("chain/train.py")


def options_of(args: list[str]) -> dict[str, str]:
    options, rest = {}, args[::-1]
    while rest:
        name, equals, value = rest.pop().partition("=")
        has_value = not equals and rest and not re.fullmatch(r"--[\w.-]+", rest[-1])
        if name.startswith("--"):
            options[name] = rest.pop() if has_value else value
    return options


@cache
def real_context(xconfig: str, kaldi: Path, scratch: Path) -> tuple[str, ...]:
    """From xconfig_to_configs.py, which asks nnet3-info. Empty if Kaldi refuses the xconfig."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    (folder / "steps").symlink_to(kaldi / "egs/wsj/s5/steps")
    (folder / "network.xconfig").write_text(xconfig)
    program = [sys.executable, "steps/nnet3/xconfig_to_configs.py", "--xconfig-file", "network.xconfig"]
    done = subprocess.run([*program, "--config-dir", "."], cwd=folder, capture_output=True)
    context = () if done.returncode else tuple(re.findall("context=([0-9]+)", (folder / "vars").read_text()))
    shutil.rmtree(folder)
    return context


def narrowed(xconfig: str, by: int) -> str:
    """With thin layers, which are quick to initialise and have the same context. Kaldi refuses some of them."""
    lines = (" ".join(line.partition("#")[0].split()) for line in xconfig.splitlines())
    thin = (
        line
        if line.startswith(("input", "idct"))
        else WIDE_LAYER.sub(lambda dim: f"{dim[1]}={int(dim[2]) // by}", line)
        for line in lines
    )
    return re.sub(r"(?<=affine-transform-file=)\S*/", "", "".join(f"{line}\n" for line in thin if line))


def comparisons(
    ours: Forecast, calls: list[list[str]], copy: Path, args: argparse.Namespace
) -> Iterator[tuple[str, object, object]]:
    """Each kind of value, with ours and the real one."""
    assert ours.recipe
    read, real = {value.option: value.value for value in ours.recipe.values}, options_of(calls[-1][1:])
    named = {gap.option for gap in ours.recipe.gaps}
    for option in (real.keys() - named) | (read.keys() & real.keys()):
        yield "trainer options", (option, read.get(option)), (option, real[option])
    yield "lists of options", options_of(ours.trainer_args).keys() - real.keys() - {"--feat-dir"}, set()
    if "--feat.online-ivector-dir" not in named:
        yield "ivectors", "--ivectors" in read, bool(real.get("--feat.online-ivector-dir"))
    if "--lat-nj" in read:
        jobs = copy / real["--lat-dir"] / "num_jobs"
        yield "lattice job counts", read["--lat-nj"], jobs.read_text().strip() if jobs.is_file() else None
    perturbing = [call for call in calls if "perturb_data_dir_speed" in call[0]]
    speeds = {word for call in perturbing for word in (("0.9", "1.1") if "3way" in call[0] else call[-3:-2])}
    if "--speed-perturb" in read or ("_sp" in real.get("--feat-dir", "") and not named & {"--speed-perturb", "DIR"}):
        yield "speed perturbations", set(read.get("--speed-perturb", "").split(",")) - {"1.0"}, speeds - {"1.0"}
    extracting = [call for call in calls if "/make_mfcc" in call[0] and real.get("--feat-dir") in call]
    if "--feat-config" in read and extracting:
        config = options_of(extracting[-1]).get("--mfcc-config", "conf/mfcc.conf")
        yield "feature configs", os.path.abspath(read["--feat-config"]), os.path.abspath(config)
    xconfig = copy / real.get("--dir", "") / "configs/network.xconfig"
    if not (args.context and "--model-left-context" in read and xconfig.is_file()):
        return
    contexts = (real_context(narrowed(xconfig.read_text(), by), args.kaldi, args.scratch) for by in (8, 1))
    if context := next(filter(None, contexts), None):
        yield "contexts", (read["--model-left-context"], read["--model-right-context"]), context


def compare(script: Path, args: argparse.Namespace, tally: Counter[str]) -> None:
    inner = script.relative_to(args.kaldi / "egs")
    root = args.kaldi.joinpath("egs", *inner.parts[: inner.parts.index("local") if "local" in inner.parts else -1])
    tally["scripts"] += 1
    os.chdir(root)
    try:
        ours = forecast(args.scratch / "train", ["--recipe", str(script.relative_to(root))])
    except DoctorError as error:
        print(f"{inner}: no forecast: {error}", flush=True)
        return
    tally["forecasts"] += 1
    copy = copy_recipe(root, args.scratch)
    calls = run_bash(script.relative_to(root), copy, args.scratch)
    # A second run shows the stages that a late default skips, and has the folder that real lattice jobs would make.
    lat_dir = options_of(calls[-1]).get("--lat-dir", "").lstrip("/") if reaches_trainer(calls) else ""
    start = ["--stage", "0"] if re.search(r"(?m)^stage=[1-9]", script.read_text(errors="replace")) else []
    again = run_bash(script.relative_to(root), copy, args.scratch, *start, lat_dir=lat_dir)
    calls = again[:-1] + calls[-1:] if reaches_trainer(calls) else again
    if not reaches_trainer(calls):
        print(f"{inner}: not compared, as bash does not reach train.py", flush=True)
        return
    tally["forecasts compared with bash"] += 1
    for kind, found, real in comparisons(ours, calls, copy, args):
        tally[f"{kind} compared"] += 1
        if found != real:
            tally["wrong values"] += 1
            print(f"{inner}: WRONG {kind}: {found}, but really {real}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kaldi", type=lambda text: Path(text).resolve(), help="a Kaldi checkout")
    parser.add_argument("-k", default="", metavar="REGEX", help="only the scripts whose path matches")
    parser.add_argument("--context", action="store_true", help="also compare contexts; needs Kaldi's programs on PATH")
    parser.add_argument("--scratch", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not args.scratch:
        with tempfile.TemporaryDirectory() as scratch:
            confined = ["unshare", "--map-root-user", "--net", "--mount", "bash", "-c", CONFINE, scratch]
            sys.exit(subprocess.call([*confined, sys.executable, *sys.argv, "--scratch", scratch]))
    if os.access(args.kaldi, os.W_OK):
        sys.exit("the checkout can still be written to, so no recipe is run")
    os.environ["TMPDIR"] = str(args.scratch)
    prepare(args.kaldi, args.scratch)
    tally = Counter({"scripts": 0, "forecasts": 0, "wrong values": 0})
    for script in recipe_scripts(args.kaldi / "egs"):
        if re.search(args.k, str(script)):
            compare(script, args, tally)
    print("\n".join(f"{count:7,} {what}" for what, count in tally.items()))
    sys.exit(bool(tally["wrong values"]))


if __name__ == "__main__":
    main()
