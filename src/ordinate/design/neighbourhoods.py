"""Holding something constant by exchanging only samples that are alike in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from ordinate._base.typing import Array
from ordinate.design.permutations import PermutationDesign
from ordinate.design.schemes import Scheme, Untestable


@dataclass(frozen=True, eq=False)
class Neighbourhoods(PermutationDesign):
    """A permutation design whose blocks are divided into blocks of neighbours."""

    held: str  # what they are alike in

    @classmethod
    def of(
        cls, design: PermutationDesign, held: str, divide: Callable[[Array], Array]
    ) -> PermutationDesign:
        """``divide`` gives the new blocks from the old. Units, series and a matrix decide alone."""
        if not design.is_drawn or design.codes.keys() - {"blocks"}:
            return design
        codes = {"blocks": divide(design.strata("blocks"))}
        if design.codes:
            held += f" and {design.title('blocks')}"
        return cls(design.ids, design.arguments, codes, design.asked, design.names, held)

    def scheme(self, term: str, values: pd.Series | Array) -> Scheme:
        try:
            return super().scheme(term, values)
        except Untestable:
            raise Untestable(
                f"{term!r} is the same for all {self.title('blocks')}, so the two cannot be told "
                "apart. If those samples are repeated measures, name their units=."
            ) from None

    def title(self, option: str) -> str:
        return f"neighbours in {self.held}"
