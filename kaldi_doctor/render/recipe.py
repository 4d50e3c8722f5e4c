"""What was read from a recipe, on the terminal."""

import shlex
from collections.abc import Iterator

from kaldi_doctor.core.wording import visible
from kaldi_doctor.forecasting.result import Forecast
from kaldi_doctor.render.prose import Prose


def recipe_lines(forecast: Forecast) -> Iterator[str]:
    """The values under their files, in the order of their lines. A gap that matters is among the findings instead."""
    if not (recipe := forecast.recipe):
        return
    yield Prose(f"Read from {visible(recipe.script)}, which calls the trainer at {visible(recipe.where)}:")
    for file in dict.fromkeys(value.file for value in recipe.values):
        yield f"  {visible(file)}"
        for value in sorted((each for each in recipe.values if each.file == file), key=lambda each: each.line or 0):
            yield f"  {value.line or '':>6}  {visible(shlex.join([value.option, value.value]))}"
    for gap in recipe.gaps:
        if not gap.is_serious:
            remedy = f"; {gap.option} can be given beside --recipe" if gap.option else ""
            yield Prose(visible(f"  not read: {gap.where}: {gap.message}{remedy}"), hang=len("  not read: "))
