// The address holds the view: the controls, the pin and the zoom. Whatever it says is drawn.

// Children that are strings become text, never markup.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const controls = document.getElementById("controls");
const labels = JSON.parse(document.getElementById("label-data").textContent);
const report = await unpacked(document.getElementById("packed").textContent);
const paints = [...labels, ...report.colorFeatures];
const axisMenus = [controls.x, controls.y].filter(Boolean);
const menus = [...controls.querySelectorAll("select")];
let drawing = Promise.resolve();
let lastPlane = controls.dataset.plane;

function currentChoice() {
  const color = paints[controls.color?.value];
  return {
    plane: axisMenus.map(menu => menu.value).join() || controls.dataset.plane,
    color,
    shape: paints[controls.shape?.value],
    ellipses: (controls.ellipses?.checked && color?.color.ellipses) || [],
  };
}

function redraw() {
  const choice = currentChoice();
  lastPlane = choice.plane;
  if (controls.ellipses) controls.ellipses.disabled = !choice.color?.color.ellipses.length;
  delete document.body.dataset.drawn;
  const charts = { ...report.fixed, ...report.views[choice.plane].charts };
  const turn = drawing = drawing.then(async () => {
    for (const { id } of document.querySelectorAll(".chart")) if (turn === drawing) await drawChart(id, charts[id], choice);
    if (turn === drawing) document.body.dataset.drawn = "all";
  }).catch(console.error);
}

// A change of the controls is a step that Back undoes. A pin or a zoom only updates the step.
function writeAddress({ isStep = false } = {}) {
  const view = new URLSearchParams([...menus.map(menu => [menu.name, menu.value]), ...Object.entries(pinned)]);
  if (controls.ellipses) view.set("ellipses", Number(controls.ellipses.checked));
  if (zoom) view.set("zoom", zoom.flat().join("_"));
  history[isStep ? "pushState" : "replaceState"](null, "", `#${view}`);
}

function readAddress() {
  const view = new URLSearchParams(location.hash.slice(1));
  controls.reset();
  for (const menu of menus) {
    if ([...menu.options].some(option => option.value === view.get(menu.name))) menu.value = view.get(menu.name);
  }
  if (!(currentChoice().plane in report.views)) controls.reset();
  if (controls.ellipses && view.has("ellipses")) controls.ellipses.checked = view.get("ellipses") === "1";
  const ends = view.get("zoom")?.split("_").map(Number) ?? [];
  showZoom(ends.length === 4 && ends.every(Number.isFinite) ? [ends.slice(0, 2), ends.slice(2)] : null);
  const kind = ["row", "feature"].find(one => view.has(one));
  hits = [];
  showPin(kind ? { [kind]: Number(view.get(kind)) } : {});
  redraw();
}

controls.addEventListener("change", ({ target }) => {
  if (target === controls.search) return;
  // Choosing the other axis's component swaps the two.
  if (controls.y && controls.x.value === controls.y.value) [controls.y.value, controls.x.value] = lastPlane.split(",");
  if (currentChoice().plane !== lastPlane) showZoom(null);
  writeAddress({ isStep: true });
  redraw();
});
narrow.addEventListener("change", redraw);
addEventListener("popstate", readAddress);
document.getElementById("to-warnings")?.addEventListener("click", event => {
  event.preventDefault();
  document.getElementById("about").scrollIntoView();
});
for (const button of document.querySelectorAll("[data-save]")) {
  button.onclick = () => drawing.then(() => saveChart(button.dataset.chart, button.dataset.save));
}
report.tables.forEach(setUpTable);
setUpPinning();
setUpSearch();
setUpZoom();
readAddress();
