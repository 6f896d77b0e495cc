"""Every public name has a docstring with an example, and every example runs."""

import doctest
import inspect
import os
from operator import attrgetter
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import ordinate as od

MODULES = ("datasets", "extend", "plot", "sklearn", "weighting")
PUBLIC = [
    *(name for name in od.__all__ if name not in MODULES),
    *(f"{module}.{name}" for module in MODULES for name in getattr(od, module).__all__),
]


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = attrgetter(name)(od)
    if (
        name == "datasets.hiiragi"
        and not Path(os.environ.get("ORDINATE_DATA", ""), "x.rda").exists()
    ):
        pytest.skip("x.rda is not in a folder named by ORDINATE_DATA")
    assert ">>>" in inspect.getdoc(public)
    # Unlike the plain runner, this one hands on what an example raises, such as a skip.
    runner = doctest.DebugRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    try:
        for examples in doctest.DocTestFinder().find(public, name, globs={"od": od}):
            runner.run(examples)
    except doctest.UnexpectedException as unexpected:
        raise unexpected.exc_info[1] from None
    except doctest.DocTestFailure as failure:
        pytest.fail(f"{failure.example.source}gave {failure.got}not {failure.example.want}")
    finally:
        plt.close("all")
