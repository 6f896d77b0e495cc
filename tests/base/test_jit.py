import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ordinate as od


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it moves the user's cache by XDG_CACHE_HOME")
def test_kernels_are_cached_where_the_package_is_read_only(tmp_path):
    skipped = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(od.__file__).parent, tmp_path / "ordinate", ignore=skipped)
    (package / "numerics" / "nmds" / "__pycache__").touch()  # a file in the way stops even root
    script = """
import numpy as np
from ordinate.numerics.nmds.isotonic import pava
pava(np.ones(2), np.ones(2, np.int32), 0, 2)
print(sum(pava.stats.cache_hits.values()))
"""
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-c", script]
    hits = [int(subprocess.check_output(command, cwd=tmp_path, env=environment)) for _ in range(2)]
    assert hits == [0, 1]
    assert list((tmp_path / "cache").rglob("*.nbi"))
