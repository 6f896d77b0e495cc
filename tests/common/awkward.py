"""Tables at the edge of what can be analysed."""

import numpy as np
import pandas as pd
import pytest

import ordinate as od


def awkward(values, groups="ABABABAB"):
    values = np.array(values, dtype=float)
    ids = ["пробa", "样本 2", "<3>", "$4$", "_5", "عينة", "7/8", "🌱"][: len(values)]
    samples = pd.DataFrame({"Use": list(groups[: len(ids)]), "A1": np.arange(len(ids)) ** 2.0}, ids)
    return od.OrdinationExperiment(values, samples)


COUNTS = np.random.default_rng(0).poisson(4, (8, 5)) + 1
AWKWARD = {
    "one sample": awkward(COUNTS[:1]),
    "two samples": awkward(COUNTS[:2]),
    "three samples": awkward(COUNTS[:3]),
    "one feature": awkward(COUNTS[:, :1]),
    "constant": awkward(np.full((8, 5), 0.1)),
    "zeros": awkward(np.zeros((8, 5))),
    "two kinds of sample": awkward(COUNTS[[0, 1] * 4]),
    "infinite": awkward(np.where(np.eye(8, 5), np.inf, COUNTS)),
    "missing": awkward(np.where(np.eye(8, 5), np.nan, COUNTS)),
    "groups of one": awkward(COUNTS, "ABCDEFGH"),
    "a group of one": awkward(COUNTS, "AAAABBBC"),
    "one group": awkward(COUNTS, "AAAAAAAA"),
    "tiny": awkward(COUNTS * 1e-100),
    "huge": awkward(COUNTS * 1e100),
}
UNUSABLE = {"one sample", "constant", "zeros", "infinite", "missing"}


def assert_refused(call):
    """The library or the method itself refuses the call, with a sentence of its own."""
    with pytest.raises(ValueError, match=r"\w+ \w+ \w+.*\.") as refusal:
        call()
    innermost = refusal.traceback[-1]
    assert "ordinate" in innermost.path.parts or innermost.path.name == "toys.py", refusal
    assert "raise" in str(innermost.statement), refusal
