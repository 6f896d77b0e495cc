"""What tests share: R's reference values, real files, and comparison up to sign."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]


@cache
def reference(name):
    """What ``tests/reference/NAME.R`` wrote to ``NAME.json``."""
    return json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text())


def real_file(variable, name):
    """A published file in the folder that an environment variable names.

    ``ORDINATE_DATA`` holds the downloadable datasets and ``ORDINATE_FORMATS`` the samples of file
    formats. Neither may be redistributed, so a test skips without them, except in CI.
    """
    folder = os.environ.get(variable)
    if folder and (Path(folder) / name).exists():
        return Path(folder) / name
    reason = f"{name} is not in a folder named by {variable}"
    return pytest.fail(reason) if os.environ.get("ORDINATE_REQUIRE_FILES") else pytest.skip(reason)


def assert_same_axes(actual, expected, rtol=1e-8):
    """Columns agree up to sign, relative to the largest expected value."""
    actual, expected = np.asarray(actual, dtype=float), np.asarray(expected, dtype=float)
    signs = np.where(np.nansum(actual * expected, axis=0) < 0, -1, 1)
    tolerance = rtol * np.nanmax(np.abs(expected))
    np.testing.assert_allclose(actual * signs, expected, rtol=0, atol=tolerance)
