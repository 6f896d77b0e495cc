"""Holding something constant by exchanging only samples that are alike in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ordinate._base.typing import Array
from ordinate.design.permutations import PermutationDesign, Scheme, Untestable


@dataclass(frozen=True, eq=False)
class Neighbourhoods(PermutationDesign):
    """A sampling whose blocks are divided into blocks of neighbours."""

    held: str  # what they are alike in

    @classmethod
    def within(
        cls, sampling: PermutationDesign, held: str, divide: Callable[[Array], Array]
    ) -> PermutationDesign:
        """``divide`` gives the new blocks from the old. Units, series and a matrix decide alone."""
        is_drawn = isinstance(sampling.asked, int) and sampling.asked
        if not is_drawn or sampling.codes.keys() - {"blocks"}:
            return sampling
        codes = {"blocks": divide(sampling.strata("blocks"))}
        if sampling.codes:
            held += f" and {sampling._title('blocks')}"
        return cls(sampling.ids, sampling.arguments, codes, sampling.asked, sampling.names, held)

    def scheme(self, term: str, values: Any) -> Scheme:
        try:
            return super().scheme(term, values)
        except Untestable:
            raise Untestable(
                f"{term!r} is the same for all {self._title('blocks')}, so the two cannot be told "
                "apart. If those samples are repeated measures, name their units=."
            ) from None

    def _title(self, option: str) -> str:
        return f"neighbours in {self.held}"
