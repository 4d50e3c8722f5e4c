"""Reading a trainer's command line: which trainer it is for, and the values of that trainer's options."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.option_tables import STAND_INS, OptionTable
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.forecasting.trainer import Trainer
from kaldi_doctor.forecasting.trainers import TRAINERS, trainers_running

_SWITCHES = ("per-utt", "ivectors", "lengths-from-vad")
_REPEATABLE = ("trainer.add-option",)
_ALL_OPTIONS = {f"--{name}" for table in (STAND_INS, *(each.options for each in TRAINERS.values())) for name in table}
_ANY_SCRIPT = re.compile(r"\w*(train|egs)\w*\.(sh|py)")


class _Word(NamedTuple):
    """An option with its value, or else a path."""

    spelling: str
    """Empty for a path."""
    value: str | None
    written: list[str]


def split_command_line(words: Sequence[str], other_options: Collection[str] = ()) -> tuple[list[str], list[str]]:
    """Separate paths from the trainer's options. `other_options` are further names to suggest for a mistyped one."""
    trainer, paths, given = _read(words, ChainOptions.trainer_name, other_options)
    options = [written for spelling, _, written in _paired(words) if spelling]
    # What the script would refuse stays as it was written, so that it can be reported.
    args = [
        written if name in trainer.options and any(_misspelt(written, trainer)) else [f"--{name}={value}"]
        for written, (name, value) in zip(options, given)
    ]
    return paths, [word for arg in args for word in arg]


def chain_options(given: ChainOptions | Sequence[str] | str) -> ChainOptions:
    """From the trainer's options as a list or as one string."""
    if isinstance(given, ChainOptions):
        return given
    words = shlex.split(given) if isinstance(given, str) else given
    if not any(word.partition("=")[0] == "--recipe" for word in words):
        return parse_chain_args(words)
    from kaldi_doctor.forecasting.recipes.reader import options_from_recipe

    _, paths, pairs = _read(words, ChainOptions.trainer_name)
    beside = [f"--{name}={value}" for name, value in pairs if name != "recipe"]
    return options_from_recipe(dict(pairs)["recipe"], [*beside, *paths], parse_chain_args)


def fewest_frames_for_eg(given: ChainOptions | Sequence[str] | str) -> int:
    """The length of the shortest utterance that yields an eg under these options."""
    options = chain_options(given)
    return TRAINERS[options.trainer_name].behaviour(options).fewest_frames


def parse_chain_args(args: Sequence[str], base: ChainOptions | None = None) -> ChainOptions:
    """Read a trainer's arguments, with or without the script's name, on top of its defaults or of `base`."""
    trainer, paths, given = _read(args, (base or ChainOptions).trainer_name)
    if paths:
        raise DoctorError(f"{quoted(paths[0])} is neither an option nor the value of one")
    options = replace(base or trainer.defaults, trainer_name=trainer.name)
    table = {**STAND_INS, **trainer.options}
    for name, value in given:
        if name == "egs.opts" and trainer.egs_options:
            options = _with_egs_opts(options, trainer, value)
        else:
            options = _with_value(options, table, name, value)
    trainer.validate(options)
    own = [(name, value) for name, value in given if name in trainer.options and name not in trainer.stand_ins]
    return replace(options, given=(*options.given, *own), misspelt=(*options.misspelt, *_misspelt(args, trainer)))


def _misspelt(args: Sequence[str], trainer: Trainer) -> Iterator[tuple[str, str]]:
    for spelling, value, written in _paired(args):
        if (name := _full_name(spelling, trainer, ())) not in trainer.options or trainer.shell_script_of(name):
            continue
        if "_" in spelling:
            yield spelling, f"--{name}"
        if value and len(written) == 2 and _looks_like_option(value, trainer):
            yield shlex.join(written), shlex.quote(f"--{name}={value}")


def trainer_args(options: ChainOptions) -> list[str]:
    """The trainer's own options, as its script takes them. Of a repeated one, only the value that counts is kept."""
    last = {name: place for place, (name, _) in enumerate(options.given)}
    args, trainer = [], TRAINERS[options.trainer_name]
    for place, (name, value) in enumerate(options.given):
        if place == last[name] or name in _REPEATABLE:
            is_joined = _looks_like_option(value, trainer) and not trainer.shell_script_of(name)
            args += [f"--{name}={value}"] if is_joined else [f"--{name}", value]
    return args


def _looks_like_option(value: str, trainer: Trainer) -> bool:
    """Whether argparse would take this word for an option, and so not for the value of the one before it."""
    name, equals, _ = value.partition("=")
    if equals and name.startswith("--") and any(option.startswith(name[2:]) for option in trainer.options):
        return True
    return len(value) > 1 and value[0] == "-" and " " not in value and not re.fullmatch(r"-(\d+|\d*\.\d+)", value)


def _read(
    words: Sequence[str], default_trainer: str, other_options: Collection[str] = ()
) -> tuple[Trainer, list[str], list[tuple[str, str]]]:
    """The trainer, the paths, and each option's full name and value."""
    pairs = [(spelling, value) for spelling, value, _ in _paired(words)]
    # The trainer decides which options exist, so it has to be found first, wherever it is named.
    trainer = TRAINERS[default_trainer]
    for spelling, value in pairs:
        if value is not None and _name(spelling) == "trainer-script":
            candidates = _trainers_called(value)
            trainer = trainer if trainer in candidates else candidates[0]
    # Which trainer a recipe calls is known only once it has been read, so any trainer's option may stand beside it.
    foreign = _ALL_OPTIONS if any(spelling == "--recipe" for spelling, _ in pairs) else ()
    paths, given = [], []
    for spelling, value in pairs:
        name = _name(spelling)
        if spelling and f"--{name}" not in foreign:
            name = _full_name(spelling, trainer, other_options)
        if value is None:
            raise DoctorError(f"--{name} needs a value")
        if name:
            given.append((name, value))
        else:
            paths.append(value)
    return trainer, paths, given


def _paired(words: Sequence[str]) -> list[_Word]:
    """Where shell scripts are named, their options and operands become those of the joint command line."""
    calls: list[list[_Word]] = [[]]
    for word in _words(words):
        if word.spelling and word.written == [word.value]:
            calls.append([])
        calls[-1].append(word)
    return [*calls[0], *(word for call in calls[1:] for word in _joint(call))]


def _joint(call: list[_Word]) -> Iterator[_Word]:
    """`call` starts with the path of a script."""
    path = call[0].written[0]
    script = _trainers_called(path)[0].shell_script_at(path)
    has_operands = script and sum(not word.spelling for word in call) == len(script.operands)
    operands = iter(script.operands if script and has_operands else ())
    for word in call:
        renamed = script.renamed.get(_name(word.spelling)) if script and word.spelling else next(operands, None)
        if renamed is None or word.value is None:
            yield word
        elif renamed:
            yield _Word(f"--{renamed}", word.value, [f"--{renamed}={word.value}"])


def _words(words: Sequence[str]) -> Iterator[_Word]:
    rest = list(reversed(words))
    while rest:
        word = rest.pop()
        spelling, equals, value = word.partition("=")
        is_switch = _name(spelling) in _SWITCHES
        if not word.startswith("-") or word == "-":
            is_script = _ANY_SCRIPT.fullmatch(Path(word).name) and not Path(word).is_dir()
            yield _Word("--trainer-script" if is_script else "", word, [word])
        elif equals:
            yield _Word(spelling, value, [word])
        elif rest and (rest[-1] in ("true", "false") if is_switch else rest[-1] not in _ALL_OPTIONS):
            yield _Word(spelling, rest[-1], [word, rest.pop()])
        else:
            yield _Word(spelling, "true" if is_switch else None, [word])


def _name(spelling: str) -> str:
    return spelling.removeprefix("--").replace("_", "-")


def _trainers_called(text: str) -> list[Trainer]:
    """From a trainer's name, or the path of a script."""
    if candidates := [TRAINERS[text]] if text in TRAINERS else trainers_running(text):
        return candidates
    if text.endswith((".sh", ".py")):
        scripts = ", ".join(dict.fromkeys(trainer.script for trainer in TRAINERS.values()))
        raise DoctorError(f"{quoted(text)} is not modelled; the training scripts that can be forecast are {scripts}")
    raise DoctorError(f"--trainer-script {quoted(text)}: expected {' or '.join(TRAINERS)}")


def _full_name(spelling: str, trainer: Trainer, other_options: Collection[str]) -> str:
    """train.py accepts any prefix that only one of its options has, so we do too."""
    name = _name(spelling)
    if name in trainer.options or name in STAND_INS:
        return name
    longer = [option for option in trainer.options if option.startswith(name) and not trainer.shell_script_of(option)]
    if len(longer) == 1 and not any(other.startswith(name) for other in other_options):
        return longer[0]
    raise DoctorError(f"no such option {quoted(spelling)}{_suggestion(name, trainer, other_options)}")


def _suggestion(name: str, trainer: Trainer, other_options: Collection[str]) -> str:
    if trainer.egs_options.get(name):
        return f'; it belongs inside --egs.opts "--{name} ..."'
    known = sorted({*trainer.options, *STAND_INS, *other_options})
    if unprefixed := [option for option in known if option.endswith(f".{name}")]:
        return _closest(name, unprefixed)
    if others := [other.name for other in TRAINERS.values() if name in other.options]:
        return f"; {trainer.script} refuses it, so leave it out, or give --trainer-script {' or '.join(others)}"
    return _closest(name, known)


def _closest(name: str, known: Collection[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name[:100], known, n=1, cutoff=0.5)
    return f"; did you mean --{close[0]}?" if close else ""


def _with_value(options: ChainOptions, table: OptionTable, name: str, value: str) -> ChainOptions:
    if not (entry := table[name]):
        return options
    field, parse = entry
    try:
        parsed = parse(value)
    except ValueError as error:
        raise DoctorError(f"--{name} {quoted(value)}: {error}") from error
    return replace(options, **{field: parsed}) if field else options


def _with_egs_opts(options: ChainOptions, trainer: Trainer, text: str) -> ChainOptions:
    """The text takes the place of any earlier one, as in train.py."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise DoctorError(f"--egs.opts {quoted(text)}: {error}") from error
    script, table, given = trainer.egs_script, trainer.egs_options, {}
    earlier = dict(options.dropped_egs_opts + options.egs_opts)
    fields = [entry[0] for name in earlier if (entry := table.get(name)) and entry[0]]
    options = replace(options, **{field: getattr(trainer.defaults, field) for field in fields})
    for word, value in zip(words[::2], [*words[1::2], None]):
        name = _name(word)
        if "=" in word:
            spaced = quoted(word.replace("=", " ", 1))
            raise DoctorError(f"--egs.opts: {script} refuses the form {quoted(word)}; write {spaced}")
        if name not in table or not word.startswith("--"):
            # The option of another trainer's egs script is no spelling mistake, so a similar name would mislead.
            is_foreign = name not in table and any(name in other.egs_options for other in TRAINERS.values())
            suggestion = "" if is_foreign else _closest(name, table)
            raise DoctorError(f"--egs.opts: {script} has no option {quoted(word)}{suggestion}")
        if value is None:
            raise DoctorError(f"--egs.opts: --{name} needs a value")
        given[name] = value
        options = _with_value(options, table, name, value)
    dropped = tuple((name, value) for name, value in earlier.items() if name not in given)
    return replace(options, egs_opts=tuple(given.items()), dropped_egs_opts=dropped)
