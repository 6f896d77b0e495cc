"""Columns of numbers that evidently are not all of one kind."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from ordinate._base.typing import Array
from ordinate.io.tabular.cells import is_whole
from ordinate.io.tabular.guess.vocabulary import CONTROLS, QUANTITIES

Block = dict[str, int]  # what a pattern's * stands for, and the column's position

_MOST_COLUMNS, _MOST_TRIED, _SAMPLED = 5000, 30, 200
_FEWEST_SAMPLES, _FEWEST_FEATURES = 4, 20
_OTHER_SCALE = 30


def by_pattern(names: Sequence[str]) -> dict[str, Block]:
    """The names under each prefix and suffix that several of them share."""
    found: dict[str, Block] = defaultdict(dict)
    for at, name in enumerate(names if len(names) <= _MOST_COLUMNS else ()):
        found["*"][name] = at
        for mark in re.finditer(r"(?<=.)[ _.:-]+(?=.)", name):
            found[f"{name[: mark.end()]}*"][name[mark.end() :]] = at
            found[f"*{name[mark.start() :]}"][name[: mark.start()]] = at
    return {pattern: block for pattern, block in found.items() if len(block) > 1}


def parallel(names: Sequence[str], values: Array) -> dict[str, Block]:
    """The same samples under several patterns. ``ctrl_1`` beside ``treated_1`` is not that."""
    blocks, holders = by_pattern(names), defaultdict(list)
    for pattern, block in blocks.items():
        for stem in block:
            holders[stem].append(pattern)
    distinct = {frozenset(block): block for block in blocks.values()}
    for stems in sorted(distinct.values(), key=len, reverse=True)[:_MOST_TRIED]:
        alike = {
            pattern: {stem: blocks[pattern][stem] for stem in stems}
            for pattern in holders[next(iter(stems))]
            if stems.keys() <= blocks[pattern].keys()
        }
        if len(alike) > 1 and _are_quantities(alike, values):
            return alike
    return {}


def _are_quantities(alike: dict[str, Block], values: Array) -> bool:
    words = [_words(pattern) for pattern in alike]
    if any(map(QUANTITIES.fullmatch, set.union(*words) - set.intersection(*words))):
        return True
    stems = next(iter(alike.values()))
    if all(map(str.isdecimal, stems)) or re.search(r"\d", "".join(alike)):
        return False  # replicates
    if (common := set.intersection(*words)) in words:  # one block adds a word to the other
        return any(len(word) > 1 for each in words for word in each - common)
    if any(QUANTITIES.fullmatch(word) for stem in stems for word in _words(stem)):
        return False  # the quantities under one sample
    parts = [np.nan_to_num(values[:_SAMPLED, [*block.values()]]) for block in alike.values()]
    sizes = [np.abs(part).mean() for part in parts]
    return len(set(map(is_whole, parts))) > 1 or 0 < _OTHER_SCALE * min(sizes) < max(sizes)


def of_one_quantity(names: Sequence[str]) -> dict[str, Block]:
    """A block such as ``a Intensity``, ``b Intensity``, beside names that say nothing of it."""
    for pattern, block in sorted(by_pattern(names).items(), key=lambda it: -len(it[1])):
        if quantities := set(filter(QUANTITIES.fullmatch, _words(pattern))):
            is_apart = any(not quantities & _words(name) for name in names)
            return {pattern: block} if is_apart else {}
    return {}


def beside_a_series(names: Sequence[str], *, are_samples: bool) -> list[str]:
    """A few words beside many numbered names, as ``Score`` is beside ``S1`` to ``S20``."""
    fewest = _FEWEST_SAMPLES if are_samples else _FEWEST_FEATURES
    if len(names) <= fewest:
        return []
    shapes = re.sub(r"\d+", "0", re.sub("(?i)log(2|10)", "log", "\0".join(names))).split("\0")
    counts = Counter(shapes)
    if are_samples:
        n_series = sum(count for shape, count in counts.items() if "0" in shape and count > 1)
    else:
        n_series = max((count for shape, count in counts.items() if "0" in shape), default=0)
    words = [name for name, shape in zip(names, shapes, strict=True) if "0" not in shape]
    if n_series < max(fewest, (1 if are_samples else 4) * len(words)):
        return []
    return [name for name in words if not CONTROLS.search(name)]


def unlike(others: Sequence[str], samples: Sequence[str]) -> list[str]:
    """The names that are not made as those of the samples are."""
    known = set(map(_make, samples))
    return [name for name in others if _make(name) not in known and not CONTROLS.search(name)]


def _make(name: str) -> str:
    if re.search(r"\d", re.sub("(?i)log(2|10)", "", name)):
        return "numbered"
    return re.sub(r"[^\W_]{2,}", "word", re.sub(r"\b\w\b", "x", name))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower()))
