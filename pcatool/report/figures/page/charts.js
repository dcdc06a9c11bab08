// Drawing and saving the charts. `report` and `labels` come from main.js.

const drawn = new Map(); // By chart name: what it was drawn from, and its Vega view.
const MOST_SVG_POINTS = 1000; // More are drawn on a canvas, which is several times quicker.
let tips;
const narrow = matchMedia("(max-width: 600px)");

function layersOf(spec) {
  const parts = spec.layer ?? spec.concat ?? spec.vconcat ?? spec.hconcat;
  return parts ? parts.flatMap(layersOf) : [spec];
}

function paintedPoints(fields) {
  tips ??= report.datasets.points.map(({ at }) => rowFacts(at).slice(0, 5).map(fact => fact.join(": ")).join("\n"));
  const painted = Object.entries(fields);
  return report.datasets.points.map(point => {
    const row = { ...point, tip: tips[point.at] };
    for (const [field, values] of painted) row[field] = values[point.at];
    return row;
  });
}

function specFor(name, chart, choice) {
  const spec = structuredClone(chart.spec);
  const chosen = [choice.color?.color, choice.shape !== choice.color && choice.shape?.shape].filter(Boolean);
  const paint = part => Object.assign({}, ...chosen.map(one => one[part]));
  const points = layersOf(spec).filter(layer => layer.data.name === "points" && layer.mark.type === "point");
  for (const layer of points) Object.assign(layer.encoding, structuredClone(paint("encoding")));
  if (spec.layer && !choice.ellipses.length) spec.layer = spec.layer.filter(layer => layer.data.name !== "ellipses");
  if (name === "scores") {
    for (const layer of spec.layer) layer.mark.clip = true;
    ["x", "y"].forEach((axis, at) => { points[0].encoding[axis].scale.domainRaw = { expr: `zoom && zoom[${at}]` }; });
  }
  const config = structuredClone(report.config);
  if (narrow.matches) {
    Object.assign(config.legend, { orient: "bottom", columns: 3, labelFontSize: 13 });
    Object.assign(config.axis, { labelFontSize: 13, titleFontSize: 14 });
  }
  const datasets = {
    ...structuredClone({ features: report.datasets.features, curves: report.datasets.curves, ellipses: choice.ellipses }),
    points: points.length ? paintedPoints(paint("fields")) : [],
    ...pinnedRows(),
  };
  const params = [{ name: "words", value: { ...chart.words, ...paint("words") } }, { name: "zoom", value: zoom }];
  return { ...spec, config, datasets, params, background: "white" };
}

async function drawChart(name, chart, choice) {
  const sources = new Set(layersOf(chart.spec).map(layer => layer.data.name));
  const paint = sources.has("points") ? [choice.color, choice.shape].map(one => paints.indexOf(one)) : [];
  const hasEllipses = sources.has("ellipses") && choice.ellipses.length > 0;
  const key = JSON.stringify([name in report.fixed || choice.plane, paint, hasEllipses, narrow.matches]);
  if (drawn.get(name)?.key === key) return;

  const section = document.getElementById(`${name}-section`);
  const colorReading = name === "scores" && report.views[choice.plane].colorReadings[choice.color?.at];
  const note = [chart.note, hasEllipses && report.ellipseNote].filter(Boolean).join(" ");
  section.querySelector(".reading").textContent = [chart.reading, colorReading].filter(Boolean).join(" ");
  section.querySelector(".note").textContent = note;

  // Holding the height keeps the page from jumping while the chart is empty.
  const holder = document.getElementById(name);
  holder.style.minHeight = `${holder.offsetHeight}px`;
  drawn.get(name)?.view.finalize();
  const isDense = sources.has("points") && report.datasets.points.length > MOST_SVG_POINTS;
  const options = { mode: "vega-lite", actions: false, renderer: isDense ? "canvas" : "svg" };
  const { view } = await vegaEmbed(holder, specFor(name, chart, choice), options);
  holder.style.minHeight = "";
  view.addEventListener("click", (_, item) => {
    const at = item?.datum?.at;
    if (at !== undefined) pin(sources.has("points") ? { row: at } : { feature: at }, holder);
  });
  drawn.set(name, { key, view, sources, note });
  await new Promise(resume => setTimeout(resume)); // So that each chart shows as soon as it is ready.
}

function showPinInCharts() {
  for (const { view, sources } of drawn.values()) {
    for (const [name, rows] of Object.entries(pinnedRows())) if (sources.has(name)) view.data(name, rows).runAsync();
  }
}

// The chart as it is on the screen, with its note beneath.
async function svgOf(name) {
  const { view, note } = drawn.get(name);
  const svg = new DOMParser().parseFromString(await view.toSVG(), "image/svg+xml").documentElement;
  const [width, top] = [Number(svg.getAttribute("width")), Number(svg.getAttribute("height"))];
  const lines = note.match(new RegExp(`\\S.{0,${Math.floor(width / 5.2)}}(?=\\s|$)`, "g")) ?? [];
  const height = top + 13 * lines.length;
  const set = (node, values) => Object.entries(values).forEach(([key, value]) => node.setAttribute(key, value));
  set(svg, { height, viewBox: `0 0 ${width} ${height}` });
  set(svg.querySelector("rect"), { height });
  lines.forEach((line, at) => {
    const text = svg.appendChild(document.createElementNS(svg.namespaceURI, "text"));
    set(text, { x: 5, y: top + 13 * at + 9, fill: "#6b6b6b", "font-size": 10, "font-family": report.config.font });
    text.textContent = line;
  });
  return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
}

async function pngOf(svg) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(svg) });
  await image.decode();
  const canvas = element("canvas", { width: 3 * image.width, height: 3 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise(done => canvas.toBlob(done));
}

async function saveChart(name, kind) {
  const svg = await svgOf(name);
  const href = URL.createObjectURL(kind === "svg" ? svg : await pngOf(svg));
  const shown = name in report.fixed ? [] : currentChoice().plane.split(",");
  const axes = shown.map(axis => report.components.find(({ at }) => at === Number(axis)).name);
  element("a", { href, download: `${[name, ...axes].join("-")}.${kind}` }).click();
}
