"""The charts of a forecast: where the hours go, and the egs of each job and archive."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from kaldi_doctor.core.wording import counted
from kaldi_doctor.forecasting.replay.speech_use import SpeechUse
from kaldi_doctor.forecasting.result import Forecast
from kaldi_doctor.forecasting.speech_wording import LOSS_LABELS, speech_amounts
from kaldi_doctor.render.html.plot import Plot, column_axis, linear_axis

MOST_COLUMNS = 60


class SpeechPart(NamedTuple):
    style: str
    label: str
    amount: str
    start: float
    percent: float


def shares(speech: SpeechUse, finishes: bool) -> list[SpeechPart]:
    parts, start, amounts = [], 0.0, speech_amounts(speech)
    for name, label in {"trained": "trained on" if finishes else "would be trained on", **LOSS_LABELS}.items():
        hours = getattr(speech, name)
        if hours or name == "trained":
            parts.append(
                SpeechPart(
                    "gaps" if name == "not_drawn" else name, label, amounts[name], start, 100 * speech.share(hours)
                )
            )
            start += parts[-1].percent
    return parts


def weakest_of_groups(usable_egs: Sequence[int]) -> list[int]:
    """The places to chart. If there are too many, each group of neighbours shows its weakest, to hide no failure."""
    size = math.ceil(len(usable_egs) / MOST_COLUMNS) or 1
    groups = (range(start, min(start + size, len(usable_egs))) for start in range(0, len(usable_egs), size))
    return [min(group, key=usable_egs.__getitem__) for group in groups]


def shown_jobs(forecast: Forecast) -> list[int]:
    return weakest_of_groups([job.egs for job in forecast.jobs])


def shown_archives(forecast: Forecast) -> list[int]:
    return weakest_of_groups([archive.egs - archive.discarded for archive in forecast.archives])


def jobs_chart(forecast: Forecast) -> Plot:
    places = shown_jobs(forecast)
    jobs = [forecast.jobs[place] for place in places]
    plot = Plot(
        f"Egs made by each job of {forecast.context.trainer.egs_script}",
        column_axis("get_egs job", [place + 1 for place in places]),
        linear_axis("egs", max(job.egs for job in jobs)),
    )
    for column, (place, job) in enumerate(zip(places, jobs)):
        title = f"job {place + 1}: {counted(job.egs, 'eg')} from {counted(job.utterances, 'utterance')}"
        plot.column(column, (0, job.egs), "kept", title)
        if not job.egs:
            plot.dot(column + 0.5, 0, "fails", title)
            plot.legend["fails"] = "no eg: the job fails"
    return plot


def archives_chart(forecast: Forecast) -> Plot:
    assert forecast.run.training
    egs, places = forecast.run.training.egs, shown_archives(forecast)
    archives = [forecast.archives[place] for place in places]
    sizes = sorted({forecast.run.options.minibatch_rule.smallest_for(eg_type.size) for eg_type in egs.types})
    plot = Plot(
        "Egs in each archive against the minibatch size",
        column_axis("archive", [place + 1 for place in places]),
        linear_axis("egs", max([*sizes, *(archive.egs for archive in archives)])),
        {"kept": "in minibatches", "discarded": "discarded"},
    )
    for column, (place, archive) in enumerate(zip(places, archives)):
        kept = archive.egs - archive.discarded
        minibatches = counted(archive.minibatches, "minibatch", "minibatches")
        title = f"archive {place + 1}: {counted(archive.egs, 'eg')}, {minibatches}, {archive.discarded:,} discarded"
        plot.column(column, (0, kept), "kept", title)
        plot.column(column, (kept, archive.egs), "discarded", title)
        if not archive.minibatches:
            plot.dot(column + 0.5, int(egs.archives[place].max(initial=0)), "fails", title)
            plot.legend["fails"] = "no minibatch: the dot shows how many egs its commonest kind has"
    plot.levels = list(map(plot.y.at, sizes))
    plot.legend["rule"] = f"smallest minibatch: {', '.join(map(str, sizes))}"
    return plot
