"""What a recipe adds to a forecast: findings for its gaps, and the lines that advice has to change."""

from dataclasses import replace
from typing import TYPE_CHECKING

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.forecasting.advice import Advice
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.result import Forecast

if TYPE_CHECKING:
    from kaldi_doctor.forecasting.recipes.recipe import Recipe, RecipeGap

RECIPE_UNRESOLVED = Rule(
    "recipe-unresolved",
    "warning",
    "A value of the recipe cannot be known without running it",
    effect="the counts are estimates",
    advice="give the value as an option beside --recipe",
)
RECIPE_STEP_NOT_MODELLED = Rule(
    "recipe-step-not-modelled",
    "warning",
    "The recipe changes its training data in a way that the forecast cannot work out",
    effect="the forecast is for the data without that step, so the counts are estimates and the verdict may be wrong",
    advice="run the recipe up to that step, then give the directory that it makes as DIR",
)
RECIPE_STOPS = Rule(
    "recipe-stops",
    "warning",
    "Bash would stop with an error before the recipe starts its trainer",
    effect="the trainer may never start; the forecast is for the script as it was meant",
    advice="mend that line of the script",
)


def note_recipe(inputs: RunInputs) -> None:
    if not (recipe := inputs.options.recipe):
        return
    inputs.assumed += recipe.premises
    if any(value.option == "--feat-config" for value in recipe.values):
        inputs.require("the features are extracted")
    for gap in (each for each in recipe.gaps if each.is_serious):
        needed = f"the fault at {gap.where} is mended"
        needed = needed if gap.kind == "stops" else f"what is not known at {gap.where} turns out harmless"
        # An unknown job count has its own doubt, which leaves the validation set exact.
        inputs.require(needed, _finding(gap), "everything" if gap.changes_counts and gap.option != "--lat-nj" else None)


def _finding(gap: "RecipeGap") -> Finding:
    if gap.kind != "unresolved":
        rule = RECIPE_STOPS if gap.kind == "stops" else RECIPE_STEP_NOT_MODELLED
        return rule.finding(gap.message, file=gap.file, line=gap.line)
    return RECIPE_UNRESOLVED.finding(
        gap.message,
        file=gap.file,
        line=gap.line,
        hint=f"give {gap.option or 'any option that depends on it'} beside --recipe",
    )


def with_recipe(result: Forecast, recipe: "Recipe | None") -> Forecast:
    """The verdict says so if the forecast is not wholly for the recipe's own run."""
    if not recipe:
        return result
    open_at = [gap.where for gap in recipe.gaps if gap.changes_counts]
    caveat = f" (an estimate, as not all of the recipe is known: see {open_at[0]})" if open_at else ""
    if recipe.edited_at:
        caveat += f" (if the recipe's edits of the data, up to {recipe.edited_at}, have been made)"
    return replace(result, recipe=recipe, reason=result.reason + caveat)


def with_edits(advice: list[Advice], recipe: "Recipe | None") -> list[Advice]:
    return [replace(each, edits=recipe.edits_for(each.args)) for each in advice] if recipe else advice


def edits_phrase(advice: Advice) -> str:
    return ", and ".join(map(str, advice.edits))
