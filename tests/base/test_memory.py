"""The memory guard knows what this process may take, which can be far less than the machine has."""

import subprocess
import sys

import pytest

import ordinate as od
from ordinate._base import memory

GB = 10**9
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these limits")

# For each layout: what /proc says, and the files under the groups' root. 0.7 GB is free in each.
CGROUPS = {
    "SLURM, version 2": (
        "0::/slurm/job_7/step_0\n",
        {
            "slurm/job_7/step_0/memory.max": "max\n",
            "slurm/job_7/memory.max": 3 * GB,
            "slurm/job_7/memory.current": 28 * GB // 10,
            "slurm/job_7/memory.stat": f"active_file {GB // 5}\ninactive_file {3 * GB // 10}",
        },
    ),
    "Docker, version 2": (
        "0::/\n",
        {"memory.max": GB, "memory.current": 3 * GB // 10, "memory.stat": "inactive_file 0\n"},
    ),
    "Docker, version 1, whose own group is mounted as the root": (
        "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/\n",
        {
            "memory/memory.limit_in_bytes": GB,
            "memory/memory.usage_in_bytes": GB // 2,
            "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {GB // 5}\n",
        },
    ),
}


@on_linux
@pytest.mark.parametrize("layout", CGROUPS)
def test_the_limit_of_a_job_or_container_is_known(layout, tmp_path, monkeypatch):
    own, files = CGROUPS[layout]
    for name, content in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(content))
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    memory.require_memory(0.69 * GB, "This", "Do less.")
    with pytest.raises(ValueError, match="0.7 GB is free in this job or container. Do less."):
        memory.require_memory(0.71 * GB, "This", "Do less.")


@on_linux
@pytest.mark.slow
def test_a_pcoa_under_ulimit_gets_our_refusal():
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9, 3 * 10**9))\n"
        "import numpy as np, ordinate as od\n"
        "od.pcoa(np.random.default_rng(0).random((18_000, 5)))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ValueError" in (last := done.stderr.splitlines()[-1])
    assert "18,000 samples needs" in last
    assert "under ulimit -v" in last


def test_the_setting_replaces_every_other_limit(monkeypatch):
    monkeypatch.setenv("ORDINATE_MEMORY", "inf")
    memory.require_memory(1e18, "This", "Do less.")
    monkeypatch.setenv("ORDINATE_MEMORY", "0.000001")
    with pytest.raises(ValueError, match="20 samples needs .* by ORDINATE_MEMORY"):
        od.pcoa(od.datasets.dune())
    monkeypatch.setenv("ORDINATE_MEMORY", "8G")
    with pytest.raises(ValueError, match="number of GB or 'inf', not '8G'"):
        od.pcoa(od.datasets.dune())
