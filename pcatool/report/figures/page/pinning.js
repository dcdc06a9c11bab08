// Pinning a row or feature, and the card that describes it.

let pinned = {}; // The position of a `row` or of a `feature`.

const featureAt = at => report.datasets.features.find(feature => feature.at === at);

// Vega complains of a dataset with no rows, so each ends in an invisible one.
function pinnedRows() {
  const { points, features } = report.datasets;
  const rings = (kind, rows) => {
    const found = new Set(hits.map(({ what }) => what[kind]));
    const marked = rows.filter(({ at }) => found.has(at) || at === pinned[kind]);
    return [...marked.map(row => ({ ...row, isPinned: row.at === pinned[kind], isHit: true })), { ...rows[0] }];
  };
  return { pinnedRow: rings("row", points), pinnedFeature: rings("feature", features) };
}

function rowName(at) {
  return labels.find(label => label.namesRows)?.texts[at] || `${report.noun} ${report.datasets.points[at].n}`;
}

// Its name and its date come first.
function rowFacts(at) {
  const rank = label => 2 * label.namesRows + Boolean(label.times);
  const ordered = labels.toSorted((a, b) => rank(b) - rank(a));
  return [[report.noun, report.datasets.points[at].n], ...ordered.map(label => [label.name || "Name", label.texts[at]])];
}

function pinnedFacts() {
  const numbers = (row, prefix, words = "") =>
    report.components.map(({ at, name }) => [words + name, STYLES.number(row[prefix + at])]);
  const point = report.datasets.points[pinned.row];
  const feature = featureAt(pinned.feature);
  if (feature) return [feature.name, numbers(feature, "w", "Loading on ")];
  if (!point) return ["", []];
  const facts = rowFacts(point.at);
  const blame = report.blame[point.at] ? [["Most unusual", report.blame[point.at]]] : [];
  const statistics = report.statistics.map(({ field, name }) => [name, STYLES.number(point[field])]);
  return [rowName(point.at), [...facts.slice(0, 3), ...blame, ...facts.slice(3), ...numbers(point, "s"), ...statistics]];
}

function showPin(what) {
  pinned = what;
  const card = document.getElementById("pinned");
  const [title, facts] = pinnedFacts();
  card.hidden = !facts.length;
  card.querySelector("h2").textContent = title;
  card.querySelector("dl").replaceChildren(...facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  showPinInCharts();
}

// On a phone the card covers the foot of the screen, so the `chart` moves up out of its way.
function pin(what, chart) {
  showPin(what);
  writeAddress();
  const card = document.getElementById("pinned");
  if (!chart || !narrow.matches || card.hidden) return;
  const { top, bottom } = chart.getBoundingClientRect();
  scrollBy(0, Math.min(top, Math.max(bottom - card.getBoundingClientRect().top, 0)));
}

function setUpPinning() {
  document.querySelector("#pinned button").onclick = () => pin({});
  addEventListener("keydown", ({ key }) => key === "Escape" && pin({}));
  document.getElementById("scores")?.addEventListener("keydown", event => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    const [across, up] = currentChoice().plane.split(",");
    const field = up ? `s${across}` : "n";
    const order = report.datasets.points.toSorted((a, b) => step * (a[field] - b[field]));
    pin({ row: order[(order.findIndex(({ at }) => at === pinned.row) + 1) % order.length].at });
  });
}
