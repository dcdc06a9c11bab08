// Finding a row or feature by name, and pinning it.

const MOST_FOUND = 8;
let pinned = {}; // The position of a `row` or of a `feature`.

const featureAt = at => report.datasets.features.find(feature => feature.at === at);

// Vega complains of a dataset with no rows, so an unused pin is an invisible one.
function pinnedRows() {
  const { points, features } = report.datasets;
  const ring = (row, other) => [{ ...(row ?? other), isPinned: row ? 1 : 0 }];
  return { pinnedRow: ring(points[pinned.row], points[0]), pinnedFeature: ring(featureAt(pinned.feature), features[0]) };
}

function rowName(at) {
  return labels.find(label => label.namesRows)?.texts[at] || `Row ${report.datasets.points[at].n}`;
}

function rowFacts(at) {
  const first = [...labels].sort((a, b) => b.namesRows - a.namesRows);
  return [["Row", report.datasets.points[at].n], ...first.map(label => [label.name || "Name", label.texts[at]])];
}

function pinnedFacts() {
  const numbers = (row, prefix, words = "") =>
    report.components.map(({ at, name }) => [words + name, STYLES.number(row[prefix + at])]);
  const point = report.datasets.points[pinned.row];
  const feature = featureAt(pinned.feature);
  if (feature) return [feature.name, numbers(feature, "w", "Loading on ")];
  if (!point) return ["", []];
  const statistics = report.statistics.map(({ field, name }) => [name, STYLES.number(point[field])]);
  return [rowName(point.at), [...rowFacts(point.at), ...numbers(point, "s"), ...statistics]];
}

function pin(what) {
  pinned = what;
  const card = document.getElementById("pinned");
  const [title, facts] = pinnedFacts();
  card.hidden = !facts.length;
  card.querySelector("h2").textContent = title;
  card.querySelector("dl").replaceChildren(...facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  showPinInCharts();
}

// Whole names come before those that only hold the text.
function matchesFor(text) {
  const wanted = text.trim().toLowerCase();
  const holds = name => name.toLowerCase().includes(wanted);
  const found = report.datasets.features.filter(({ name }) => holds(name))
    .map(({ at, name }) => ({ name, shown: `${name} (feature)`, what: { feature: at } }));
  for (const { at, n } of report.datasets.points) {
    const isNumber = [`${n}`, `row ${n}`].includes(wanted);
    const name = isNumber ? wanted : labels.map(label => label.texts[at]).find(holds);
    if (name) found.push({ name, shown: isNumber ? `Row ${n}` : `${name} (row ${n})`, what: { row: at } });
  }
  const isWhole = ({ name }) => name.toLowerCase() === wanted;
  return found.sort((a, b) => isWhole(b) - isWhole(a));
}

function setUpPinning() {
  const list = document.getElementById("found");
  const close = () => list.replaceChildren();
  controls.search.oninput = () => {
    if (!controls.search.value.trim()) return close();
    const found = matchesFor(controls.search.value);
    const choose = what => () => { pin(what); close(); controls.search.focus(); };
    list.replaceChildren(...found.slice(0, MOST_FOUND).map(({ shown, what }) =>
      element("button", { type: "button", onclick: choose(what) }, shown)));
    if (!found.length) list.append(element("small", {}, "Nothing of that name is on this page."));
    if (found.length > MOST_FOUND) list.append(element("small", {}, `and ${found.length - MOST_FOUND} more`));
  };
  controls.onsubmit = event => { event.preventDefault(); list.querySelector("button")?.click(); };
  document.querySelector("#pinned button").onclick = () => pin({});
  addEventListener("keydown", ({ key }) => { if (key === "Escape") { pin({}); close(); } });
  addEventListener("click", ({ target }) => { if (!target.closest("#finder")) close(); });

  document.getElementById("scores")?.addEventListener("keydown", event => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    const [across, up] = currentChoice().plane.split(",");
    const field = up ? `s${across}` : "n";
    const order = [...report.datasets.points].sort((a, b) => step * (a[field] - b[field]));
    pin({ row: order[(order.findIndex(({ at }) => at === pinned.row) + 1) % order.length].at });
  });
}
