"""A subcommand for each method, and those that test and report."""

from __future__ import annotations

from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import ordinate as od
from ordinate.cli import outputs
from ordinate.cli.commands import Summary, command, records, say
from ordinate.cli.inputs import input_files, read_input
from ordinate.cli.options import (
    COUNT,
    DISTANCE,
    PERMUTING,
    PREPARING,
    READING,
    SHOWING,
    TABLE,
    WEIGHTING,
    choice,
    option,
    switch,
    take,
)

if TYPE_CHECKING:
    from ordinate.core.experiment import OrdinationExperiment
    from ordinate.core.ordination import Ordination

_SEEDED = ("nmds", "cca")


def _ordinate(method: str, path: Path, out: Path, **options: Any) -> Summary:
    outputs.check_folder(out, input_files(path, options))
    showing, permuting = take(options, SHOWING), take(options, PERMUTING)
    experiment = read_input(path, options, permuting.get("seed", 0))
    _check_columns(experiment, showing, permuting)
    if method in _SEEDED and "seed" in permuting:
        options["seed"] = permuting["seed"]
    ordination = getattr(od, method)(experiment, **options)
    tests = _tests(
        ordination, showing.pop("covariates", None), showing.pop("test", None), permuting
    )
    if "formula" in options:
        tests["anova"] = od.anova(ordination, by="margin", **permuting)
    say("Writing the report.")
    files = outputs.write_analysis(out, ordination, tests, showing)
    parts = [
        ordination,
        *tests.values(),
        f"Wrote {out / 'report.html'} and {len(files) - 1} other files.",
    ]
    facts = {**_facts(ordination), **_test_facts(tests)}
    return Summary("\n\n".join(map(str, parts)), {**facts, "out": str(out), "files": files})


def _permanova(path: Path, formula: str, out: Path | None = None, **options: Any) -> Summary:
    from ordinate._base.messages import warn
    from ordinate.io import atomic, export

    if out is not None:
        outputs.check_folder(out, input_files(path, options))
    experiment = read_input(path, options, options.get("seed", 0))
    follow_ups: dict[str, Any] = {"dispersion": od.dispersion}
    if options.pop("pairwise", False):
        follow_ups["pairwise"] = od.pairwise_permanova
    tests: dict[str, Any] = {"permanova": od.permanova(experiment, formula, **options)}
    options.pop("by", None)
    columns = _grouping_columns(experiment, tests["permanova"].index)
    if "pairwise" in follow_ups and not columns:
        raise ValueError("--pairwise has no effect, since --formula has no groups.")
    for (number, column), (name, test) in product(enumerate(columns, 1), follow_ups.items()):
        try:
            tests[f"{name}_{number}"] = test(experiment, column, **options)
        except ValueError as refusal:
            warn(f"There is no {name} test of {column!r}. {refusal}")
    if out is not None:
        with atomic.filling(out) as folder:
            for name, test in tests.items():
                export.write_csv(test.table, folder / f"{name}.csv")
    return Summary("\n\n".join(map(str, tests.values())), _test_facts(tests))


def _report(path: Path, out: Path, overwrite: bool = False, **options: Any) -> Summary:
    from ordinate.io import atomic

    out = out.expanduser()
    out = out if out.suffix and not out.is_dir() else out / "report.html"
    if out.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"Cannot write a report to {str(out)!r}. Name a file that ends in .html.")
    outputs.check_file(out, input_files(path, options), overwrite)
    showing, permuting = take(options, SHOWING), take(options, PERMUTING)
    experiment = read_input(path, options)
    _check_columns(experiment, showing, permuting)
    asked = showing.pop("covariates", None), showing.pop("test", None)
    if any(asked) and not experiment.ordinations:
        raise ValueError(f"{path} holds no ordination to test. Fit one, as with 'ordinate pca'.")
    ordinations = experiment.ordinations.values()
    tests = [test for each in ordinations for test in _tests(each, *asked, permuting).values()]
    with atomic.replacing(out) as draft:  # what is there was checked above
        od.report(experiment, draft, tests=tests, **showing)
    return Summary(f"Wrote {out}.", {"out": str(out), "ordinations": list(experiment.ordinations)})


def _check_columns(
    experiment: OrdinationExperiment, showing: dict[str, Any], permuting: dict[str, Any]
) -> None:
    """A mistyped name should not have to wait for the fit."""
    from ordinate.core.metadata import column

    named = [showing.get("color"), showing.get("shape"), *showing.get("covariates", [])]
    named += showing.get("columns", [])
    for name in filter(None, [*named, *map(permuting.get, ("blocks", "units", "series"))]):
        column(experiment.samples, name)
    if "feature_labels" in showing:
        column(experiment.features, showing["feature_labels"], "feature")


def _tests(
    ordination: Ordination, covariates: Any, formula: str | None, permuting: dict[str, Any]
) -> dict[str, Any]:
    tests: dict[str, Any] = {}
    if covariates:
        tests["covariates"] = od.project_covariates(ordination, covariates, **permuting)
    if formula:
        tests["permanova"] = od.permanova(ordination, formula, **permuting)
    return tests


def _grouping_columns(experiment: OrdinationExperiment, terms: Any) -> list[str]:
    from ordinate.core.metadata import is_quantity

    samples = experiment.samples
    return [term for term in terms if term in samples and not is_quantity(samples[term])]


def _test_facts(tests: dict[str, Any]) -> dict[str, Any]:
    """Each test's rows, and under ``notes`` what is printed below, such as why one has no p."""
    facts: dict[str, Any] = {name: records(test.table) for name, test in tests.items()}
    notes = {name: list(test.about.notes) for name, test in tests.items() if test.about.notes}
    return facts | ({"notes": notes} if notes else {})


def _facts(ordination: Ordination) -> dict[str, Any]:
    sizes = ordination.dataset.sizes
    facts: dict[str, Any] = {"samples": sizes["sample"], "features": sizes.get("feature", 0)}
    facts |= {"method": ordination.method, "params": ordination.params, "axes": ordination.axes}
    for name in ("stress", "repeats", "r2", "adjusted_r2"):
        if hasattr(ordination, name):
            facts[name] = getattr(ordination, name)
    for name in ("eigenvalues", "explained"):
        if hasattr(ordination, name):
            facts[name] = getattr(ordination, name).tolist()
    return facts


_OUT = option("--out", "DIR", "The folder for the results.", required=True, type=Path)
_AXES = option("--axes", "N", "How many axes to keep.", "n_axes", type=COUNT)
_SCALE = switch("--scale", "Give every feature unit variance.")
_CONDITION = option("--condition", "FORMULA", "Remove the effect of these terms first.")
_FORMULA = option("--formula", "FORMULA", "The terms, such as 'diet + sex'.", required=True)
_DROP = switch("--drop-missing", "Leave out samples that lack a term.", "missing", value="drop")
_CORRECTION = choice("--correction", "Make the distances Euclidean.", "lingoes", "cailliez")


def _method(name: str, about: str, example: str, *own: click.Parameter) -> click.Command:
    about += "\n\nWrites report.html, CSV tables, figures and experiment.h5ad under --out."
    params = [TABLE, _OUT, *own, *PREPARING, *SHOWING, *PERMUTING, *READING]
    example = f"counts.csv --samples metadata.csv {example} --out results"
    return command(name, partial(_ordinate, name), about, example, params)


COMMANDS = [
    _method(
        "pca",
        "Principal component analysis.",
        "--transform log1p --most-variable 500",
        *(_AXES, _SCALE, *WEIGHTING, _CONDITION),
        switch("--no-center", "Do not subtract the features' means.", "center", value=False),
        switch("--impute", "Estimate missing values.", "missing", value="impute"),
    ),
    _method(
        "nmds",
        "Non-metric multidimensional scaling.",
        "--color habitat --covariates ph,depth",
        *(_AXES, *DISTANCE),
        option("--starts", "N", "How many random starts. [20]", type=click.IntRange(min=0)),
        option("--max-starts", "N", "Go on to N until the best is found again.", type=COUNT),
        choice("--ties", "Whether tied pairs may differ on the map. [weak]", "weak", "strong"),
    ),
    _method(
        "pcoa",
        "Principal coordinates analysis.",
        "--distance jaccard --test diet",
        *(_AXES, *DISTANCE, _CORRECTION, *WEIGHTING),
    ),
    _method("ca", "Correspondence analysis.", "--color habitat", _AXES),
    _method(
        "rda",
        "Redundancy analysis.",
        "--transform hellinger --formula 'ph + habitat'",
        *(_FORMULA, _CONDITION, _SCALE, _DROP),
    ),
    _method(
        "cca",
        "Canonical correspondence analysis.",
        "--formula 'ph + habitat'",
        *(_FORMULA, _CONDITION, _DROP),
    ),
    _method(
        "dbrda",
        "Distance-based redundancy analysis.",
        "--formula diet --condition batch",
        *(_FORMULA, _CONDITION, *DISTANCE, _CORRECTION, _DROP),
    ),
    command(
        "permanova",
        _permanova,
        "Test what explains the distances.\n\nGroups get a test of their dispersion too.",
        "counts.csv --samples metadata.csv --formula 'diet + day' --units mouse",
        [
            *(TABLE, _FORMULA, *DISTANCE, _DROP),
            choice(
                "--by", "Test each term after all others, or in order. [margin]", "margin", "terms"
            ),
            switch("--pairwise", "Compare each pair of groups too."),
            option("--out", "DIR", "A folder for the tables as CSV.", type=Path),
            *(*PREPARING, *PERMUTING, *READING),
        ],
    ),
    command(
        "report",
        _report,
        "Write the report of a saved experiment.",
        "experiment.h5ad --color diet --out report.html",
        [
            TABLE,
            option(
                "--out",
                "FILE",
                "The page to write. [report.html]",
                default="report.html",
                type=Path,
            ),
            switch("--overwrite", "Replace a file that is not an earlier report."),
            *(*SHOWING, *PERMUTING, *READING),
        ],
    ),
]
