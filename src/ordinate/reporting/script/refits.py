"""The statements that give one ordination again. Where they may not, the fit is tried first."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from anndata import AnnData

from ordinate._base.messages import OrdinateWarning
from ordinate.core.experiment import OrdinationExperiment
from ordinate.core.ordination import Ordination
from ordinate.core.provenance.history import Step
from ordinate.distances.record import METRICS
from ordinate.reporting.context import OrdinationView, is_whole
from ordinate.reporting.script import calls
from ordinate.reporting.script.calls import Unwritable, literal, statement, stored

# What a result keeps of an argument that is not on record: its variable, and source that reads it.
_KEPT = {
    "weights": ("sample_weights", ".dataset['sample_weights'].to_pandas()"),
    "feature_weights": ("feature_weights", ".dataset['feature_weights'].to_pandas()"),
    "features": ("feature", ".features.index"),
    "distance": (
        "distances",
        ".dataset['distances'].to_pandas().set_axis(exp.samples.index, axis=1)",
    ),
}
_MAY_NAME_COLUMNS = ("formula", "condition", "weights", "feature_weights", "features")


def as_step(view: OrdinationView) -> Step:
    """The call that fitted it. Distances that are no longer stored are not on record."""
    ordination = view.ordination
    arguments = {**ordination.params, "name": ordination.name}
    distance, known = arguments.get("distance"), view.contents.experiment.distances
    if isinstance(distance, str) and distance not in METRICS and distance not in known:
        arguments["distance"] = {"unrecorded": distance}
    return Step(ordination.method, arguments)


def refit(view: OrdinationView, is_saved: bool) -> list[str]:
    """Fit it to the experiment as that is now. A saved one can lend what it kept."""
    ordination, step = view.ordination, as_step(view)
    if "fitted_by" in ordination.dataset.attrs:
        raise Unwritable("scanpy fitted it")
    if not calls.is_method(step.call):
        raise Unwritable("its method is not known")
    _require_whole(view)
    lent = _lost_options(view) if is_saved else []
    kept = {option: stored(ordination.name, _KEPT[option][1]) for option in lent}
    try:
        fit = statement(Step(step.call, step.arguments | kept))
    except Unwritable:
        raise Unwritable("one of its arguments is not on record") from None
    named = (step.arguments.get(option) for option in _MAY_NAME_COLUMNS if option not in lent)
    return [fit, *flips(view, any(isinstance(each, str | list | dict) for each in named))]


def flips(view: OrdinationView, uses_metadata: bool = False) -> list[str]:
    """What turns a fresh fit into the one shown. Metadata may have been edited since the fit."""
    ordination, history = view.ordination, view.contents.experiment.history
    by_hand = (it.arguments.get("name") for it in history if it.call == "store_ordination")
    if view.is_stored and ordination.name not in by_hand and not uses_metadata:
        return []
    _require_whole(view)
    fresh, shown = _fresh_scores(view), view.scores
    signs = np.where((fresh * shown).sum(axis=0) < 0, -1, 1) if fresh.shape == shown.shape else None
    if signs is None or np.abs(fresh * signs - shown).max() > 1e-5 * np.abs(shown).max():
        raise Unwritable("the experiment as it is now gives another fit")
    axes = ", ".join(literal(ordination.axes[place]) for place in np.flatnonzero(signs < 0))
    own = stored(ordination.name).text
    return [f"{own} = {own}.flip({axes})"] if axes else []


def _require_whole(view: OrdinationView) -> None:
    if not is_whole(view.ordination):
        raise Unwritable("the experiment has been subset since it was fitted")


def _lost_options(view: OrdinationView) -> list[str]:
    arguments, variables = as_step(view).arguments, view.ordination.dataset.variables
    return [
        option
        for option, (variable, _) in _KEPT.items()
        if variable in variables and not Step("", {option: arguments.get(option)}).replayable
    ]


def _fresh_scores(view: OrdinationView) -> Any:
    """The scores of a fit on a stand-in, which shares the tables but none of the results."""
    step, experiment = as_step(view), view.contents.experiment
    trial = OrdinationExperiment(
        AnnData(obs=experiment.samples.copy(), var=experiment.features.copy())
    )
    for name, table in experiment.assays.items():
        trial.assays.put(name, table)
    trial.distances.update(experiment.distances)
    try:
        with warnings.catch_warnings(action="ignore", category=OrdinateWarning):  # given before
            arguments = {key: _value(it, trial) for key, it in step.arguments.items()}
            arguments |= {it: _kept_value(view.ordination, it) for it in _lost_options(view)}
            return calls.function(step.call)(trial, **arguments).scores().to_numpy()
    except (ValueError, KeyError, TypeError):
        raise Unwritable("the experiment as it is now no longer allows that fit") from None


def _value(recorded: Any, experiment: OrdinationExperiment) -> Any:
    if isinstance(recorded, dict) and recorded.get("call") in calls.WEIGHTINGS:
        return calls.function(recorded["call"])(experiment, **recorded["arguments"])
    return recorded


def _kept_value(ordination: Ordination, option: str) -> Any:
    if option == "features":
        return ordination.features.index
    kept: Any = ordination.dataset[_KEPT[option][0]].to_pandas()
    is_square = option == "distance"
    return kept.set_axis(ordination.experiment.samples.index, axis=1) if is_square else kept
