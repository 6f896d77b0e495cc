import html
import re

import numpy as np
import pandas as pd
import pytest

import ordinate as od


class Page:
    """A written report, without its scripts and pictures."""

    def __init__(self, path):
        self.path, self.source = path, path.read_text(encoding="utf-8")
        self.markup = re.sub(r'"data:[^"]*"', '""', self.source.split("</main>")[0])
        self.script = html.unescape(self.markup.split('<code id="script">')[1].split("</code>")[0])

    def text(self, section):
        markup = self.markup.split(f'<section id="{section}"')[1].split("</section>")[0]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", f"<{markup}")).split())


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    def report(data, **options):
        return Page(od.report(data, tmp_path_factory.mktemp("page") / "report.html", **options))

    return report


@pytest.fixture(scope="session")
def awkward():
    """An experiment whose every name would break a page or a script that trusted it."""
    names = [
        "</script><script>window.broken=1</script>",
        '<img src="x" onerror="window.broken=1">',
        '<b>it\'s</b> &amp; "so"',
        "$x^2$ {{ 7*7 }} %{x} <!--",
        "样本 Ω \\n",
    ]
    ids = names + [f"s{number}" for number in range(7)]
    values = np.random.default_rng(0).normal(size=(12, 5)) * [9, 4, 2, 1, 1]
    columns = {names[0]: names[:3] * 4, names[2]: np.arange(12.0), "gaps": ["a", "b", None] * 4}
    exp = od.OrdinationExperiment(pd.DataFrame(values, ids, names), pd.DataFrame(columns, ids))
    exp.names = names
    return exp
