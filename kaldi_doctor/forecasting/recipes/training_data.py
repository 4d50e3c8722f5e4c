"""Measuring a directory as a recipe would train on it: after speed perturbation and new features."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.forecasting.inputs.number_files import whole_number
from kaldi_doctor.forecasting.recipes.data_steps import DataVersion
from kaldi_doctor.forecasting.recipes.lineage import (
    DataCopy,
    Lineage,
    directories_behind,
    is_same_directory,
    last_edit,
    lineage_of,
)
from kaldi_doctor.forecasting.recipes.recipe import Recipe, RecipeGap, RecipeValue
from kaldi_doctor.forecasting.recipes.shell.values import is_known, shown
from kaldi_doctor.forecasting.train_options import MOST_KALDI_JOBS, ChainOptions
from kaldi_doctor.lengths.framing import Framing
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.tables.datadir import DataDir

_NAMED_PERTURBED = re.compile(r"_sp(_|$)")
_PERTURBED_ID = re.compile(r"(\S*[-_])?sp[01]\.[0-9]+-")
_IDS_SAMPLED = 100


def as_trained_on(measured: Measurements, options: ChainOptions) -> tuple[Measurements, ChainOptions]:
    """The options' recipe gains what is read of the data's steps. Settings that the user has given win."""
    assert options.recipe
    given = options.recipe
    recipe = replace(given, values=list(given.values), gaps=list(given.gaps), premises=list(given.premises))
    options = _without_outdated(replace(options, recipe=recipe), recipe)
    if not recipe.data:
        message = "how the training data is made is unknown, as --feat-dir is"
        if not measured.settings.speed_perturb:
            recipe.gaps.append(RecipeGap(recipe.file, recipe.line, "unresolved", message, "--speed-perturb", True))
        return measured, options
    lineage = lineage_of(recipe.data, measured.data.path)
    if is_same_directory(recipe.data.path, measured.data.path) and (edit := last_edit(recipe.data)):
        recipe.premises.append(f"{measured.data.path} is as the recipe leaves it after its last edit, at {edit.place}")
        recipe = replace(recipe, edited_at=edit.place)
        options = replace(options, recipe=recipe)
    copies = _own_copies(lineage, measured)
    recipe.gaps.extend(not_modelled := list(dict.fromkeys(_not_modelled(recipe, lineage, copies, measured))))
    if not_modelled:
        # The lattices and ivectors are those of other utterances than the ones at hand.
        options = replace(options, lat_dir=None, ivector_dir=None, nj=options.nj or _jobs_on_disk(options))
    speeds = _speeds(recipe, lineage, copies, measured)
    recipe.gaps.extend(_too_many_jobs(recipe, copies, len(speeds), measured))
    given_config = measured.settings.feat_config
    is_the_recipes = given_config in (None, config_for_audio(recipe, measured.data.path))
    settings = replace(
        measured.settings,
        speed_perturb=speeds,
        prefix_original=any(copy.prefix == "sp1.0-" for copy in copies),
        feat_config=_feat_config(recipe, lineage, measured) if is_the_recipes else given_config,
    )
    trained = Measurements(measured.data, settings, measured.profile, measured.reader)
    if lineage.extraction and "feats.scp" in measured.data.names:
        if not speeds and _timing(trained.framing) != _timing(measured.framing):
            # The one factor 1.0 gives the lengths of features that are extracted again.
            trained = Measurements(measured.data, replace(settings, speed_perturb=("1.0",)), reader=measured.reader)
        trained.feature_dimension = None
    return trained, replace(options, feat_dir=measured.data.path)


def config_for_audio(recipe: Recipe, directory: str | os.PathLike[str]) -> str | None:
    """The feature config that the recipe applies to this directory's audio as it is, if that is known."""
    lineage = lineage_of(recipe.data, directory) if recipe.data else Lineage()
    return None if lineage.unmodelled else _readable_config(recipe, lineage)


def _readable_config(recipe: Recipe, lineage: Lineage) -> str | None:
    step = lineage.extraction
    if not step or not step.feat_config or step.config_changed_at:
        return None
    path = step.feat_config.text
    return recipe.disk.name(path) if is_known(path) and os.path.isfile(path) else None


def _too_many_jobs(recipe: Recipe, copies: list[DataCopy], speeds: int, measured: Measurements) -> Iterator[RecipeGap]:
    assert recipe.data
    behind = directories_behind(recipe.data)
    for name, jobs, data, _ in recipe.alignments:
        if data.path not in behind or not re.fullmatch("[0-9]{1,9}", jobs.text):
            continue
        if 0 < (speakers := _speakers_in(data, copies, speeds, measured)) < int(jobs.text):
            place = jobs.used_at or jobs.place
            set_at = f" (set at {jobs.place})" if jobs.place != place else ""
            message = (
                f"{name} gets --nj {jobs.text}{set_at}, but {shown(recipe.disk.name(data.path))} has only "
                f"{counted(speakers, 'speaker')}, which split_scp.pl refuses; the largest that works is --nj {speakers}"
            )
            yield RecipeGap(*place, "stops", message)


def _speakers_in(data: DataVersion, trained: list[DataCopy], speeds: int, measured: Measurements) -> int:
    """0 if unknown. `trained` are the copies in the training data, of which `speeds` are made by perturbing."""
    lineage, source = lineage_of(data, measured.data.path), trained[0].source
    if lineage.unmodelled or any(copy.source != source for copy in lineage.copies):
        return len(DataDir(data.path).speakers) if os.path.isfile(os.path.join(data.path, "utt2spk")) else 0
    prefixes = {copy.prefix for copy in lineage.copies}
    if any(copy.speed for copy in lineage.copies) and prefixes == {copy.prefix for copy in trained}:
        return len(measured.data.speakers) * max(speeds, 1)
    is_comparable = is_same_directory(source, measured.data.path) or not _is_perturbed(measured)
    return len(measured.data.speakers) * len(prefixes) if is_comparable else 0


def _timing(framing: Framing) -> tuple[float, float, bool]:
    return framing.shift_ms, framing.window_ms, framing.snip_edges


def _jobs_on_disk(options: ChainOptions) -> int | None:
    return whole_number(options.lat_dir / "num_jobs", MOST_KALDI_JOBS) if options.lat_dir else None


def _without_outdated(options: ChainOptions, recipe: Recipe) -> ChainOptions:
    """Lattices and configs that the recipe is going to make again in another way say nothing about the new ones."""
    if recipe.changes_network and options.makes_egs:
        options = replace(options, exp_dir=None)
    is_remade = any(value.option == "--lat-nj" for value in recipe.values)
    return replace(options, lat_dir=None) if is_remade and _jobs_on_disk(options) not in (None, options.nj) else options


def _own_copies(lineage: Lineage, measured: Measurements) -> list[DataCopy]:
    """Those of the given directory. If the recipe does not name it, it takes the place of the first source."""
    own = [copy for copy in lineage.copies if is_same_directory(copy.source, measured.data.path)]
    return own or [copy for copy in lineage.copies if copy.source == lineage.copies[0].source]


def _not_modelled(
    recipe: Recipe, lineage: Lineage, copies: list[DataCopy], measured: Measurements
) -> Iterator[RecipeGap]:
    for step in lineage.unmodelled:
        assert step.place
        made, what = shown(recipe.disk.name(step.path)), shown(step.unmodelled or "a second speed perturbation")
        if step.sets_allowed_lengths and "allowed_lengths.txt" not in measured.data.files:
            problem = f"{what} chooses the lengths for flat start, which is not modelled"
            raise DoctorError(f"{step.place}: {problem}; run that stage, then give {made} as the directory")
        yield RecipeGap(*step.place, "not-modelled", f"{made} is made by {what}, which is not modelled", "DIR", True)
    place = next((step.place for step in lineage.mergers if step.place), (recipe.file, recipe.line))
    if others := {shown(recipe.disk.name(copy.source)) for copy in lineage.copies if copy not in copies}:
        yield RecipeGap(*place, "not-modelled", f"the training data also holds {listed(sorted(others))}", "DIR", True)
    usual = ({f"sp{copy.speed.text}-"} if copy.speed else {"", "sp1.0-"} for copy in copies)
    has_repeats = len({_factor(copy) for copy in copies}) < len(copies)
    if not lineage.unmodelled and (has_repeats or any(copy.prefix not in ok for copy, ok in zip(copies, usual))):
        yield RecipeGap(*place, "not-modelled", "the training data holds copies under other ids", "DIR", True)


def _factor(copy: DataCopy) -> float:
    return float(copy.speed.text) if copy.speed else 1.0


def _is_perturbed(measured: Measurements) -> bool:
    """Most ids of a perturbed directory have a prefix, so a sample finds one."""
    utts = measured.data.utterances
    sample = (utts[row] for row in range(len(utts) - 1, -1, -(len(utts) // _IDS_SAMPLED + 1)))
    return any(map(_PERTURBED_ID.match, sample))


def _speeds(
    recipe: Recipe, lineage: Lineage, copies: list[DataCopy], measured: Measurements
) -> tuple[str | float, ...]:
    source, directory = copies[0].source, measured.data.path
    name, is_own = shown(recipe.disk.name(source)), is_same_directory(source, directory)
    factors = {_factor(copy): copy.speed.text if copy.speed else "1.0" for copy in copies}
    setter = next((copy.speed for copy in copies if copy.speed), None)
    if measured.settings.speed_perturb:
        return tuple(measured.settings.speed_perturb)
    if not is_own and _is_perturbed(measured):
        recipe.premises.append(f"{directory} is perturbed already, and takes the place of the recipe's training data")
        return ()
    if not is_own:
        is_made = any(step.path == source for step in lineage.unmodelled)
        start = "" if is_made else ", from which the recipe starts"
        recipe.premises.append(f"{directory} takes the place of {name}{start}")
        if not setter and (_NAMED_PERTURBED.search(os.path.basename(source)) or recipe.missing_scripts):
            message = f"no step that was read makes {name}, so its speed perturbation is unknown"
            recipe.gaps.append(RecipeGap(recipe.file, recipe.line, "unresolved", message, "--speed-perturb", True))
    if not setter:
        return ()
    if _is_perturbed(measured):
        recipe.premises.append(f"{directory} is perturbed already, and is not perturbed again at {setter.place}")
        return ()
    speeds = tuple(factors[factor] for factor in sorted(factors))
    recipe.values.append(RecipeValue(*setter.place, "--speed-perturb", ",".join(speeds)))
    return speeds


def _feat_config(recipe: Recipe, lineage: Lineage, measured: Measurements) -> str | None:
    config = lineage.extraction.feat_config if lineage.extraction else None
    if config and (name := _readable_config(recipe, lineage)):
        recipe.values.append(RecipeValue(*config.place, "--feat-config", name))
        return name
    if config and lineage.extraction and (place := lineage.extraction.config_changed_at):
        message = f"the script changes the feature config {shown(recipe.disk.name(config.text))} before it is used"
        recipe.gaps.append(RecipeGap(*place, "unresolved", message, "--feat-config", True))
    elif config:
        message = f"the feature config {shown(recipe.disk.name(config.text))} is not there"
        recipe.gaps.append(RecipeGap(*config.place, "unresolved", message, "--feat-config", True))
    elif not {"feats.scp", "utt2num_frames"} & set(measured.data.names):
        message = "no step that was read makes the features, so their config is unknown"
        recipe.gaps.append(RecipeGap(recipe.file, recipe.line, "unresolved", message, "--feat-config", True))
    return None
