// Several columns together: intervals and pairs.

const MOST_NAMED_INTERVALS = 30;
const PAIRED = 4;

const quantilesOf = (row) => row.cells.slice(3, 6).map(Number);

function namedIntervals(rows, range) {
  const names = () => rows.map((row, i) => [-i, shorten(row.name, 32)]);
  const y = { range: [0.5 - rows.length, 0.5], ticks: names };
  const plot = new Plot("Intervals", [1120, 26 + 22 * rows.length], { range }, y);
  const quantiles = rows.map(quantilesOf);
  plot.line([[0, 0.5], [0, 0.5 - rows.length]], "faint dashed true");
  plot.shapes(quantiles.map(([low, , high], i) => [[low, -i], [high, -i]]), "bold main");
  plot.dots(quantiles.map(([, median], i) => [median, -i]), "disc true");
  return plot.element;
}

function numberedIntervals(rows, range) {
  const x = { range: [0, rows.at(-1).element + 1], label: "element", ticks: wholeTicks };
  const plot = new Plot("Intervals", [1120, 300], x, { range });
  const quantiles = rows.map(quantilesOf);
  const isCrowded = rows.length > 200;
  const lines = quantiles.map(([low, , high], i) => [[rows[i].element, low], [rows[i].element, high]]);
  plot.shapes(lines, isCrowded ? "faint main" : "bold main");
  const medians = quantiles.map(([, median], i) => [rows[i].element, median]);
  plot.dots(medians, isCrowded ? "speck true" : "dot true");
  return plot.element;
}

// Each array is a group, and the single values make another.
function variablesOf(rows) {
  const groups = new Map();
  const counts = new Map();
  for (const row of rows) {
    if (row.name === "lp__") continue;
    const name = row.name.match(/^(.+?)\[/)?.[1] ?? "single values";
    row.element = (counts.get(name) ?? 0) + 1;
    counts.set(name, row.element);
    if (row.isConstant || !quantilesOf(row).every(Number.isFinite)) continue;
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(row);
  }
  return [...groups];
}

function showIntervals(rows) {
  const groups = variablesOf(rows);
  if (groups.length === 0) return find("#intervals").remove();
  const select = find("#intervals select");
  for (const [name] of groups) select.append(html("option", {}, name));
  const firstArray = groups.findIndex(([, members]) => members[0].name.includes("["));
  select.selectedIndex = Math.max(0, firstArray);
  select.hidden = groups.length === 1;
  select.onchange = () => {
    const [, members] = groups[select.selectedIndex];
    const draw = members.length > MOST_NAMED_INTERVALS ? numberedIntervals : namedIntervals;
    const range = span(members.flatMap(quantilesOf), 0.03);
    find("#intervals .holder").replaceChildren(draw(members, range));
  };
  select.onchange();
}

function pairPlot(across, up) {
  const axis = (row) => {
    const { isLog, values } = plotsByRow.get(row.index).scatter;
    const range = span([values.low, values.high], 0.04);
    const label = isLog ? `${shorten(row.name, 16)} (log scale)` : row.name;
    return { values: unpack(values), range, label, ticks: isLog ? logTicks : ticks, room: 56 };
  };
  const [x, y] = [axis(across), axis(up)];
  const plot = new Plot(`${up.name} against ${across.name}`, [370, 260], x, y);
  const points = zip(x.values, y.values);
  const ordinary = points.length - report.columns.divergent.length;
  plot.dots(points.slice(0, ordinary), "speck main");
  plot.dots(points.slice(ordinary), "dot red");
  return plot.element;
}

// One column of each variable comes before the second of any, and whole numbers last. If the
// divergences gather at one end of some column, that is the one to see.
function firstPaired(rows) {
  const variable = (row) => row?.name.split("[")[0];
  const leaders = rows.filter((row, i) => variable(row) !== variable(rows[i - 1]));
  const isDiscrete = (row) => plotsByRow.get(row.index).histogram.isDiscrete;
  const ordered = [...new Set([...leaders, ...rows])]
    .filter((row) => row.name !== "lp__")
    .sort((a, b) => isDiscrete(a) - isDiscrete(b));
  const lopsidedness = (row) => plotsByRow.get(row.index).lopsidedness;
  const culprit = ordered.reduce((a, b) => (lopsidedness(b) > lopsidedness(a) ? b : a));
  const chosen = [...new Set([culprit, ...ordered])].slice(0, PAIRED);
  return chosen.length > 1 ? chosen : [...chosen, rows.find((row) => row !== culprit)];
}

function showPairs(allRows) {
  const rows = allRows.filter((row) => plotsByRow.get(row.index));
  if (rows.length < 2) return find("#pairs").remove();
  const selects = firstPaired(rows).map((chosen, i) => {
    const options = rows.map((row) => html("option", {}, row.name));
    const select = html("select", { "aria-label": `Column ${i + 1}` }, options);
    select.selectedIndex = rows.indexOf(chosen);
    return select;
  });
  const holder = find("#pairs .holder");
  const draw = () => {
    const chosen = selects.map((select) => rows[select.selectedIndex]);
    const plots = chosen.flatMap((a, i) => chosen.slice(i + 1).map((b) => pairPlot(a, b)));
    holder.replaceChildren(...plots);
  };
  find("#pairs .choices").append(...selects);
  find("#pairs .choices").onchange = draw;
  find("#pairs > p").textContent =
    report.columns.divergent.length > 0
      ? "Divergent draws are red. Where they gather, the sampler could not follow the target. " +
        "A long run is thinned, and its divergent draws less than the rest."
      : "Evenly spaced draws from all of the chains.";
  draw();
}
