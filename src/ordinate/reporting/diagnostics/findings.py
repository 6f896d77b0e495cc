"""Applying every rule to an experiment, and stating the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ordinate.reporting.context import ReportContext
from ordinate.reporting.diagnostics import outliers, rules
from ordinate.reporting.diagnostics.rules import Found


class Rule(NamedTuple):
    name: str
    statement: str
    apply: Callable[[Any], list[Found] | None]
    on_maps: bool = True  # or else on the experiment


RULES = (
    Rule(
        "Mislabelled samples",
        f"Two groups of at least {outliers.NEIGHBOURS} keep apart on the first {rules.MISFIT_AXES} "
        f"axes (p < {outliers.APART}), yet a sample of one lies {outliers.CROSSED:.0%} of the way "
        f"to the other's centre, and has its {outliers.NEIGHBOURS} nearest neighbours there. "
        f"Neither group's spread (p < {outliers.CHANCE} over all samples) nor a long tail accounts "
        "for it.",
        rules.strays,
    ),
    Rule(
        "Outlying samples",
        f"On the first {rules.MISFIT_AXES} axes, a sample's second nearest neighbour is over "
        f"{outliers.ISOLATION:g} (1 + {outliers.FEW}/n) times as far as the radius that holds "
        f"three quarters of the n samples. It takes {rules.FEWEST_SAMPLES} samples.",
        rules.outliers,
    ),
    Rule(
        "Depth",
        f"In counts of at least {rules.COUNTED_FEATURES} features, or amounts of at least "
        f"{rules.MEASURED_FEATURES}, whose totals vary over {rules.DEPTH_RANGE}-fold, one of the "
        f"first {rules.DEPTH_AXES} axes has a rank correlation of at least "
        f"{rules.DEPTH_CORRELATION} with the totals (p < {rules.DEPTH_CHANCE}).",
        rules.depth,
    ),
    Rule(
        "Stress",
        f"An NMDS has a stress of at least {rules.HIGH_STRESS}, or below "
        f"{rules.DEGENERATE_STRESS}.",
        rules.stress,
    ),
    Rule(
        "Close axes",
        "The first or second axis, unless it is a residual one, has an eigenvalue within a factor "
        "of two of its neighbour's, and so near that sampling error turns the two by about 12° "
        "or more.",
        rules.close_axes,
    ),
    Rule(
        "Unequal groups",
        f"In an unweighted PCA or PCoA, one group is at least {rules.UNEQUAL} times the size of "
        f"another, the groups differ beyond the second axis (p < {rules.CHANCE} over all axes), "
        f"and with equal weight for each, another plane holds {rules.GAIN - 1:.0%} more variance.",
        rules.unequal_groups,
    ),
    Rule(
        "Confounding",
        "Two sample columns have a correlation, correlation ratio η or Cramér's V of at least "
        f"{rules.CONFOUNDED} (p < {rules.PAIRS_CHANCE} over all pairs), or form the same groups.",
        rules.confounding,
        on_maps=False,
    ),
)
SAMPLE_RULES = [rule for rule in RULES if rule.apply in (rules.strays, rules.outliers)]


@dataclass
class Check:
    """What came of one rule: each finding, with the names of the ordinations that show it."""

    rule: Rule
    applied: bool = False
    findings: dict[Found, list[str]] = field(default_factory=dict)


def examine(contents: ReportContext, applied: Iterable[Rule] = RULES) -> list[Check]:
    checks = [Check(rule) for rule in applied]
    for check in checks:
        subjects: list[tuple[Any, list[str]]] = [(contents, [])]
        if check.rule.on_maps:
            subjects = [(each, [each.ordination.name]) for each in contents.maps]
        for subject, names in subjects:
            findings = check.rule.apply(subject)
            check.applied |= findings is not None
            for found in findings or ():
                check.findings.setdefault(found, []).extend(names)
    return checks


def singled_out(checks: list[Check], name: str) -> list[str]:
    """The samples that the findings about an ordination name."""
    findings = (item for check in checks for item in check.findings.items())
    ids = (sample for found, names in findings if name in names for sample in found.samples)
    return list(dict.fromkeys(ids))
