// The four plots of one column, and the energy.

const plotsByRow = new Map(zip(report.columns.rows, report.columns.plots));
const chainLengths = report.columns.lengths;
const longestChain = Math.max(...chainLengths);
const wholeTicks = (range, count) => ticks(range, count, 1);
const PLOT_HEIGHT = 160;

function histogramPlot(histogram) {
  const { low, high, isDiscrete } = histogram;
  const boxes = bars(histogram);
  const x = {
    range: span([low, high]),
    label: isDiscrete ? "probability of each value" : "histogram",
    ticks: isDiscrete ? wholeTicks : ticks,
  };
  const y = { range: [0, 1.04 * tallest(boxes)], ticks: isDiscrete ? ticks : null };
  const plot = new Plot("Histogram", [260, PLOT_HEIGHT], x, y);
  plot.boxes(boxes, "solid main");
  return plot.element;
}

// Where each divergent draw came within its own chain.
function divergentDraws() {
  return report.columns.divergent.flatMap((row) => {
    for (const length of chainLengths) {
      if (row < length) return [row + 1];
      row -= length;
    }
    return [];
  });
}

function tracePlot(traces) {
  const range = span(traces.flatMap(({ low, high }) => [low, high]), 0.04);
  const x = { range: [0, longestChain], label: "trace", ticks: wholeTicks };
  const plot = new Plot("Trace", [400, PLOT_HEIGHT], x, { range, room: 44 });
  traces.map(unpack).forEach((values, chain) => {
    const stride = chainLengths[chain] / values.length;
    const points = values.map((value, i) => [(i + 1) * stride, value]);
    if (stride === 1) return plot.line(points, `hair chain-${chain}`);
    // A long chain comes as lows and highs in turn. Joined up, they would hide the chains below.
    const [lows, highs] = [0, 1].map((side) => points.filter((_, i) => i % 2 === side));
    const outline = [...lows, ...[...highs].reverse()].filter(([, y]) => !Number.isNaN(y));
    plot.line(outline, `wash chain-${chain}`);
    plot.shapes([lows, highs], `hair chain-${chain}`);
  });
  plot.dots(divergentDraws().map((draw) => [draw, range[0]]), "line red", "v-7");
  return plot.element;
}

// A row of bars for each chain, with a line where they would all end if the chains were alike.
function rankPlot(ranks) {
  const relative = (counts) => counts.map((n) => (n * counts.length) / sum(counts));
  const chains = ranks.map(unpack).map(relative);
  const top = Math.max(1.6, 1.05 * span(chains.flat())[1]);
  const x = { range: [0, 1], label: "ranks", ticks: () => [[0.06, "low"], [0.94, "high"]] };
  const plot = new Plot("Ranks", [220, PLOT_HEIGHT], x, { range: [0, chains.length], ticks: null });
  chains.forEach((heights, chain) => {
    const base = chains.length - 1 - chain;
    const edge = (i) => i / heights.length;
    const boxes = heights.map((h, i) => [edge(i + 0.05), edge(i + 0.95), base, base + h / top]);
    plot.boxes(boxes, `solid chain-${chain}`);
    plot.line([[0, base + 1 / top], [1, base + 1 / top]], "hair dashed true");
  });
  return plot.element;
}

function autocorrelationPlot({ stride, chains }) {
  const curves = chains.map(unpack);
  const lags = Math.max(1, ...curves.map((curve) => stride * (curve.length - 1)));
  const x = { range: [0, lags], label: "autocorrelation by lag", ticks: wholeTicks };
  const y = { range: span([-0.2, 1, ...curves.flat()], 0.03) };
  const plot = new Plot("Autocorrelation", [220, PLOT_HEIGHT], x, y);
  curves.forEach((curve, chain) => {
    plot.line(curve.map((value, i) => [i * stride, value]), `line chain-${chain}`);
  });
  return plot.element;
}

function quartet(row) {
  const { histogram, traces, ranks, autocorrelation } = plotsByRow.get(row.index);
  const remarks = [
    histogram.notFinite > 0 && `${whole(histogram.notFinite)} not finite`,
    histogram.outside > sum(histogram.counts) / 100 &&
      `${whole(histogram.outside)} beyond the histogram`,
  ];
  const remark = html("span", { class: "quiet" }, remarks.filter(Boolean).join(", "));
  return html("div", { class: "quartet", id: `column-${row.index}` },
    html("h3", {}, row.name, remark),
    histogramPlot(histogram),
    tracePlot(traces),
    ranks && rankPlot(ranks),
    autocorrelation && autocorrelationPlot(autocorrelation));
}

function showChains(rows) {
  const gallery = find("#gallery");
  gallery.replaceChildren(...rows.filter((row) => plotsByRow.get(row.index)).map(quartet));
  const missing = rows.find((row) => !plotsByRow.has(row.index));
  if (!missing) return;
  gallery.append(html("p", { class: "quiet" },
    `To keep this page small, ${whole(plotsByRow.size)} of the ${whole(report.table.length)} ` +
      "columns have these plots: the first of each variable, and the worst. For others, report " +
      `again with ${report.plot_example}, where NAME is, for example, '${missing.name}'.`));
}

function showChainKey() {
  const entries = chainLengths.map((_, chain) => [`chain-${chain}`, `chain ${chain + 1}`]);
  if (report.columns.divergent.length > 0) entries.push(["red", "divergence"]);
  const legend = key(entries);
  const hidden = report.chains - chainLengths.length;
  if (hidden > 0) legend.append(`(${whole(hidden)} more are only in the histograms)`);
  find("#chain-key").append(legend);
}

function showEnergy() {
  if (!report.energy) return find("#energy").remove();
  const { low, high } = report.energy.levels;
  const [levels, changes] = [report.energy.levels, report.energy.changes].map(bars);
  const y = { range: [0, 1.04 * tallest([...levels, ...changes])], ticks: null };
  const plot = new Plot("Energy", [1120, 190], { range: [low, high] }, y);
  plot.boxes(levels, "soft main");
  plot.boxes(changes, "soft amber");
  const legend = key([["main", "energy, less its mean"], ["amber", "its change at each draw"]]);
  find("#energy .holder").append(html("figure", {}, legend, plot.element));
}
