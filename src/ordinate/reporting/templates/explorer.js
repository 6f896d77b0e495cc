// Plotly reads markup in its labels, so users' text goes only into our own legend and tip.
(() => {
  const MOST_AS_SVG = 2000, MOST_IN_LEGEND = 100, MOST_IN_TIP = 20, MOST_FOUND = 200;
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("explorer-data").textContent);
  const [plot, legend, tip] = ["plot", "legend", "tip"].map(byId);
  const hiddenGroups = new Set();
  const chosen = (id) => Number(byId(id).value);

  function element(tag, ...children) {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  }

  function offer(id, names, selected, none) {
    const options = names.map((name, place) => new Option(name, place));
    byId(id).replaceChildren(...(none ? [new Option(none, -1)] : []), ...options);
    byId(id).value = selected < names.length ? selected : -1;
  }

  function textOf(column, row) {
    return String((column.levels ? column.levels[column.codes[row]] : column.numbers[row]) ?? "missing");
  }

  function colorsOfNumbers(column, rows) {
    const { numbers } = column, { shades } = data;
    const present = rows.filter((row) => numbers[row] !== null);
    if (!present.length) return () => data.missing;
    const lowest = present.reduce((a, b) => (numbers[b] < numbers[a] ? b : a));
    const highest = present.reduce((a, b) => (numbers[b] > numbers[a] ? b : a));
    const bar = element("div", ...[highest, lowest].map((row) => element("span", textOf(column, row))));
    bar.className = "shades";
    bar.style.backgroundImage = `linear-gradient(to top, ${shades})`;
    legend.append(bar);
    const step = (numbers[highest] - numbers[lowest]) / (shades.length - 1) || 1;
    return (row) =>
      numbers[row] === null ? data.missing : shades[Math.round((numbers[row] - numbers[lowest]) / step)];
  }

  function colorsOfGroups(column, rows) {
    const color = (code) => (code < 0 ? data.missing : column.colors[code % column.colors.length]);
    const codes = [...new Set(rows.map((row) => column.codes[row]))];
    codes.sort((a, b) => (a < 0) - (b < 0) || a - b);
    for (const code of codes.slice(0, MOST_IN_LEGEND)) {
      const button = element("button", element("i"), column.levels[code] ?? "missing");
      button.firstChild.style.background = color(code);
      button.setAttribute("aria-pressed", !hiddenGroups.has(code));
      button.onclick = () => {
        if (!hiddenGroups.delete(code)) hiddenGroups.add(code);
        draw();
      };
      legend.append(button);
    }
    if (codes.length > MOST_IN_LEGEND) legend.append(`and ${codes.length - MOST_IN_LEGEND} more`);
    return (row) => color(column.codes[row]);
  }

  function drawLegend(column, rows) {
    legend.replaceChildren(element("strong", column?.name ?? ""));
    if (!column) return () => data.plain;
    return (column.numbers ? colorsOfNumbers : colorsOfGroups)(column, rows);
  }

  function axisLayout(map, id) {
    const text = (map.axes[chosen(id)] ?? "").replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
    return { title: { text, standoff: 8 }, gridcolor: "#e4e8ec", zerolinecolor: "#c9d0d6", showspikes: false };
  }

  // One scale for all three axes, in a box that fits the view, seen nearly as the flat map is.
  function solidView(map, rows) {
    const spans = ["x", "y", "z"].map((id) => {
      const values = rows.map((row) => map.scores[chosen(id)][row]);
      return values.reduce((a, b) => Math.max(a, b)) - values.reduce((a, b) => Math.min(a, b));
    });
    const [x, y, z] = spans.map((span) => (1.8 * span) / Math.hypot(...spans) || 0.1);
    const camera = { eye: { x: 0.7, y: 0.6, z: 2.1 }, up: { x: 0, y: 1, z: 0 } };
    return { aspectmode: "manual", aspectratio: { x, y, z }, camera, dragmode: "orbit" };
  }

  function draw() {
    const map = data.maps[chosen("map")], column = data.columns[chosen("color")];
    const fitted = [...data.ids.keys()].filter((row) => map.scores[0][row] !== null);
    const colorOf = drawLegend(column, fitted);
    const shownRows = fitted.filter((row) => !hiddenGroups.has(column?.codes?.[row]));
    const isSolid = chosen("z") >= 0, isCrowd = fitted.length > MOST_AS_SVG;
    const size = Math.max(3, Math.min(11, 26 / fitted.length ** 0.2)) * (isSolid ? 0.6 : 1);
    const trace = (rows, marker) => {
      const along = (id) => rows.map((row) => map.scores[chosen(id)]?.[row] ?? 0);
      const type = isSolid ? "scatter3d" : isCrowd ? "scattergl" : "scatter";
      const places = { x: along("x"), y: along("y"), ...(isSolid && { z: along("z") }) };
      return { type, mode: "markers", ...places, customdata: rows, hoverinfo: "none", marker };
    };
    const line = { color: "white", width: isCrowd || isSolid ? 0 : 0.6 };
    const traces = [trace(shownRows, { size, color: shownRows.map(colorOf), opacity: isCrowd ? 0.7 : 0.9, line })];
    const wanted = byId("find").value.toLowerCase();
    if (wanted) {
      const matching = shownRows.filter((row) => data.ids[row].toLowerCase().includes(wanted));
      const exact = matching.filter((row) => data.ids[row].length === wanted.length);
      const ring = { symbol: "circle-open", size: size + 9, color: "#000", line: { width: 2 } };
      traces.push(trace(exact.length ? exact : matching.slice(0, MOST_FOUND), ring));
    }
    const [xaxis, yaxis, zaxis] = ["x", "y", "z"].map((id) => axisLayout(map, id));
    const layout = {
      font: { family: getComputedStyle(plot).fontFamily, color: "#1d2329" },
      showlegend: false,
      hovermode: "closest",
      uirevision: ["map", "x", "y", "z"].map(chosen).join(),
      ...(isSolid
        ? { scene: { xaxis, yaxis, zaxis, ...solidView(map, fitted) }, margin: { l: 0, r: 0, t: 0, b: 0 } }
        : { xaxis, yaxis: { ...yaxis, scaleanchor: "x" }, margin: { l: 60, r: 10, t: 30, b: 56 } }),
    };
    const buttons = isSolid ? ["resetCameraLastSave3d"] : ["zoom2d", "pan2d", "autoScale2d"];
    tip.hidden = true;
    return Plotly.react(plot, traces, layout, { responsive: true, displaylogo: false, modeBarButtons: [buttons] });
  }

  function showTip({ points: [point] }) {
    const row = point.customdata, first = data.columns[chosen("color")];
    const columns = [...new Set([first, ...data.columns])].filter(Boolean).slice(0, MOST_IN_TIP);
    const lines = columns.map((it) => element("div", element("span", it.name), textOf(it, row)));
    tip.replaceChildren(element("strong", data.ids[row]), ...lines);
    tip.hidden = false;
    placeTip();
  }

  let pointer = { clientX: 0, clientY: 0 };
  function placeTip(event) {
    pointer = event ?? pointer;
    const stage = plot.parentNode.getBoundingClientRect();
    const x = pointer.clientX - stage.left, y = pointer.clientY - stage.top;
    tip.style.left = `${x + 14 + tip.offsetWidth > stage.width ? x - 14 - tip.offsetWidth : x + 14}px`;
    tip.style.top = `${Math.max(0, Math.min(y + 14, stage.height - tip.offsetHeight))}px`;
  }

  function chooseMap() {
    const { axes, color } = data.maps[chosen("map")];
    offer("x", axes, 0);
    offer("y", axes, 1, axes.length < 2 && "none");
    offer("z", axes.length > 2 ? axes : [], -1, "none");
    byId("z").parentNode.hidden = axes.length < 3;
    if (!byId("color").length) offer("color", data.columns.map((it) => it.name), color, "none");
    return draw();
  }

  offer("map", data.maps.map((map) => map.name), 0);
  byId("map").parentNode.hidden = data.maps.length < 2;
  byId("map").onchange = chooseMap;
  byId("color").onchange = () => (hiddenGroups.clear(), draw());
  for (const id of ["x", "y", "z"]) byId(id).onchange = draw;
  byId("find").oninput = draw;
  plot.addEventListener("mousemove", placeTip, true);
  plot.onmouseleave = () => (tip.hidden = true);
  chooseMap().then(() => {
    plot.on("plotly_hover", showTip);
    plot.on("plotly_unhover", () => (tip.hidden = true));
    plot.dataset.ready = "";
  });
})();
