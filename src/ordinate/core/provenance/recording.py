"""Adding steps to an experiment's history."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ordinate.core import seals
from ordinate.core.provenance.history import Step, recordable
from ordinate.core.storage.state import HISTORY_KEY

if TYPE_CHECKING:
    from ordinate.core.experiment import OrdinationExperiment


def record_step(
    experiment: OrdinationExperiment, call: str, arguments: Mapping[str, object], **details: object
) -> None:
    """Add a call's name, its keyword arguments and what came of it."""
    line = json.dumps(vars(Step(call, recordable(arguments), recordable(details))))
    uns = experiment.adata.uns
    uns[HISTORY_KEY] = f"{uns.get(HISTORY_KEY, '')}{line}\n"


def record_origin(
    experiment: OrdinationExperiment, call: str, arguments: Mapping[str, object], **details: object
) -> None:
    """Add a call that gave the whole experiment, as a read does. A script can start there."""
    record_step(experiment, call, arguments, **details)
    seals.seal(experiment)
