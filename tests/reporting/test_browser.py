"""The page in headless Chromium, loaded from its file."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordinate as od
from ordinate.plot._draw.style import group_colors

pytestmark = pytest.mark.slow

TRACE = "document.getElementById('plot').data[0]"


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        required = os.environ.get("ORDINATE_REQUIRE_FILES")
        (pytest.fail if required else pytest.skip)("chromium is not on PATH")
    driver = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    with driver.sync_playwright() as playwright:
        # Without a graphics card, WebGL has to be allowed to run in software.
        options = ["--enable-unsafe-swiftshader"]
        yield (started := playwright.chromium.launch(executable_path=chromium, args=options))
        started.close()


@contextmanager
def opened(browser, page):
    """The page, which must make no request and log no error while it is in use."""
    tab, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    tab.set_default_timeout(120_000)
    allowed = (page.path.as_uri(), "data:", "blob:")
    tab.on("request", lambda it: it.url.startswith(allowed) or faults.append(it.url))
    tab.on("console", lambda it: it.type == "error" and faults.append(it.text))
    tab.on("pageerror", lambda error: faults.append(error))
    tab.goto(page.path.as_uri())
    tab.wait_for_selector("#plot[data-ready]").scroll_into_view_if_needed()
    yield tab
    tab.close()
    assert faults == []


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_controls_work(browser, write):
    exp = od.datasets.dune()
    pca, pcoa = od.pca(exp), od.pcoa(exp, 2)
    with opened(browser, write(exp, color="Use")) as tab:
        assert tab.evaluate("[...document.images].every((it) => it.naturalWidth > 0)")
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert tab.inner_text("#legend").split() == ["Use", *exp.levels("Use")]

        tab.select_option("#color", label="Management")
        palette = group_colors(exp.levels("Management"))
        colors = tab.evaluate(f"{TRACE}.marker.color")
        assert colors == [palette[level] for level in exp.samples["Management"]]
        tab.click("#legend button:has-text('NM')")
        assert tab.locator("#plot .point").count() == 14
        tab.select_option("#color", label="A1")
        assert tab.inner_text("#legend").split() == ["A1", "11.5", "2.8"]

        tab.select_option("#x", "3")
        assert tab.evaluate(f"{TRACE}.x") == pytest.approx(pca.scores()["PC4"].tolist(), abs=1e-3)
        assert tab.text_content("#plot .xtitle").startswith("PC4 (")
        tab.fill("#find", "1")
        assert tab.evaluate("document.getElementById('plot').data[1].customdata") == [0]

        tab.select_option("#z", "2")
        assert tab.evaluate(f"{TRACE}.z") == pytest.approx(pca.scores()["PC3"].tolist(), abs=1e-3)
        x, y = centre(tab.wait_for_selector("#plot .gl-container canvas"))
        eye = "document.getElementById('plot').layout.scene.camera.eye.x"
        before = tab.evaluate(eye)
        tab.mouse.move(x, y)
        tab.mouse.down()
        tab.mouse.move(x + 120, y, steps=2)
        tab.mouse.up()
        tab.wait_for_function(f"() => Math.abs({eye} - {before}) > 0.1")

        tab.select_option("#map", label="pcoa")
        assert tab.evaluate(f"{TRACE}.y") == pytest.approx(pcoa.scores()["PCo2"].tolist(), abs=1e-4)
        assert not tab.is_visible("#z")
        tab.emulate_media(media="print")
        assert not tab.is_visible("#explorer")


def test_names_appear_as_typed(browser, write, awkward):
    exp, names = awkward.copy(), awkward.names
    test = od.permanova(od.pca(exp, name=names[3]), [names[0]])
    page = write(exp, tests=[test], title=names[1], columns=exp.samples.columns)
    with opened(browser, page) as tab:
        assert tab.title() == tab.inner_text("h1") == names[1]
        assert tab.locator("#color option").all_text_contents() == ["none", *exp.samples]
        assert tab.inner_text("#legend").splitlines() == [names[0], *sorted(names[:3])]
        for row, name in enumerate(names):
            tab.mouse.move(*centre(tab.locator("#plot .point").nth(row)))
            tab.wait_for_function("(id) => tip.firstChild?.textContent === id", arg=name)
            assert f"{names[2]}{row}" in tab.text_content("#tip")
        assert all(name in tab.inner_text("#ordination-1") for name in names)
        assert names[0] in tab.inner_text("#script")
        with tab.expect_download() as started:
            tab.click("a[download]")
        assert Path(started.value.path()).read_text(encoding="utf-8") == page.script
        assert tab.evaluate("window.broken") is None


def test_the_explorer_works_without_any_column(browser, write):
    with opened(browser, write(od.pca(od.datasets.dune()), columns=[])) as tab:
        assert tab.locator("#color option").all_text_contents() == ["none"]
        tab.mouse.move(*centre(tab.locator("#plot .point").first))
        assert tab.wait_for_selector("#tip").inner_text() == "1"


def test_a_hundred_thousand_samples(browser, write):
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 8, 100_000)
    values = rng.normal(size=(len(groups), 4)) + 4 * rng.normal(size=(8, 4))[groups]
    columns = pd.DataFrame({"type": pd.Categorical(groups), "age": rng.random(len(groups))})
    with opened(browser, write(od.pca(od.OrdinationExperiment(values, columns)))) as tab:
        assert "50,000 of the 100,000 samples" in tab.inner_text("#sampled")
        tab.select_option("#color", label="age")
        assert tab.evaluate(f"[{TRACE}.type, {TRACE}.x.length]") == ["scattergl", 50_000]
        x, y = tab.evaluate(
            """() => {
                const { xaxis, yaxis } = plot._fullLayout, box = plot.getBoundingClientRect();
                return [box.x + xaxis._offset + xaxis.l2p(plot.data[0].x[0]),
                        box.y + yaxis._offset + yaxis.l2p(plot.data[0].y[0])];
            }"""
        )
        tab.mouse.move(x, y)
        assert "age" in tab.wait_for_selector("#tip").inner_text()
