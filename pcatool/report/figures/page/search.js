// Finding rows and features by name, label or date.

const MONTHS = "january february march april may june july august september october november december".split(" ");
let hits = [];

// Unicode does not take these letters for accented ones.
const STROKED = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe" };
const folded = text => text.normalize("NFKD").toLowerCase().replace(/\p{M}|[øłđıßæœ]/gu, letter => STROKED[letter] ?? "");

// Every date that a text could mean, as { y, m, d, hours, minutes }. The parts that it leaves out are undefined.
function datesIn(text) {
  const [, hours, minutes] = text.match(/(\d\d?):(\d\d)/) ?? [];
  const clock = hours ? { hours: /pm$/.test(text) ? hours % 12 + 12 : /am$/.test(text) ? hours % 12 : Number(hours), minutes: Number(minutes) } : {};
  const day = text.replace(/t?\d\d?:\d\d.*/, "").replace(/^(\d{4})(\d\d)(\d\d)?\s*$/, "$1 $2 $3");
  const parts = day.replace(/(?<=\d)(st|nd|rd|th)\b|\bof\b/g, "").match(/\d+|\p{L}+/gu) ?? [];
  const valueOf = {
    y: part => (/^\d{4}$/.test(part) || (/^\d\d$/.test(part) && parts.length === 3) ? Number(part) : NaN),
    m: part => (/^\d\d?$/.test(part) ? Number(part) : part.length > 2 && MONTHS.findIndex(name => name.startsWith(part)) + 1),
    d: part => (/^\d\d?$/.test(part) ? Number(part) : NaN),
  };
  const orders = { 2: ["ym", "my", "dm", "md"], 3: ["ymd", "dmy", "mdy"] }[parts.length] ?? [];
  return orders
    .map(order => Object.fromEntries([...order].map((unit, at) => [unit, valueOf[unit](parts[at])])))
    .filter(date => Object.values(date).every(value => value > 0 || value === date.y) && !Number.isNaN(date.y))
    .map(date => ({ ...date, ...clock }));
}

function isOn(dates, time) {
  const moment = new Date(time);
  const own = { m: moment.getUTCMonth() + 1, d: moment.getUTCDate(), hours: moment.getUTCHours(), minutes: moment.getUTCMinutes() };
  const yearAs = date => moment.getUTCFullYear() % (date.y < 100 ? 100 : Infinity);
  return dates.some(date => Object.entries(date).every(([unit, value]) => value === (unit === "y" ? yearAs(date) : own[unit])));
}

// Whole names come before those that only hold the text.
function hitsFor(wanted) {
  const dates = datesIn(wanted);
  const noun = report.noun.toLowerCase();
  const found = report.datasets.features.filter(({ name }) => folded(name).includes(wanted))
    .map(({ at, name }) => ({ name, shown: `${name} (feature)`, what: { feature: at } }));
  for (const label of labels) label.folded ??= label.texts.map(folded);
  for (const { at, n } of report.datasets.points) {
    const isNumber = [`${n}`, `${noun} ${n}`].includes(wanted);
    const holds = label => label.folded[at].includes(wanted) || (typeof label.times?.[at] === "number" && isOn(dates, label.times[at]));
    const name = isNumber ? wanted : labels.find(holds)?.texts[at];
    if (name) found.push({ name, shown: isNumber ? `${report.noun} ${n}` : `${name} (${noun} ${n})`, what: { row: at } });
  }
  const [whole, partial] = [true, false].map(isWhole => found.filter(({ name }) => (folded(name) === wanted) === isWhole));
  return [...whole, ...partial];
}

function whyAbsent(wanted) {
  for (const test of [name => name === wanted, name => !hits.length && name.includes(wanted)]) {
    for (const [why, names] of Object.entries(report.absent.columns)) {
      const name = names.find(one => test(folded(one)));
      if (name) return `${name} ${why}.`;
    }
  }
  return hits.length ? "" : `Nothing on this page has that name, label or date. ${report.absent.general}`;
}

function setUpSearch() {
  const list = document.getElementById("found");
  const close = () => list.replaceChildren();

  function search() {
    const wanted = folded(controls.search.value.trim());
    hits = wanted ? hitsFor(wanted) : [];
    showPinInCharts();
    if (!wanted) return close();
    const choose = what => () => { close(); pin(what, document.getElementById("row" in what ? "scores" : "circle")); };
    const remark = [hits.length > 1 && `${hits.length.toLocaleString("en")} found, and ringed in the charts.`, whyAbsent(wanted)];
    list.replaceChildren(...remark.filter(Boolean).map(text => element("small", {}, text)));
    for (const { shown, what } of hits) list.append(element("button", { type: "button", onclick: choose(what) }, shown));
  }

  controls.search.oninput = controls.search.onclick = search;
  controls.onsubmit = event => { event.preventDefault(); list.querySelector("button")?.click(); };
  addEventListener("keydown", ({ key }) => { if (key === "Escape") { controls.search.value = ""; search(); } });
  addEventListener("click", ({ target }) => { if (!target.closest("#finder")) close(); });
}
