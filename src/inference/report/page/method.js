// The method at work: rejection, inversion, or a chain's first steps.

// A slider and a button that set how many of `total` steps are drawn. `draw` returns a tally.
function player(plot, total, initial, draw) {
  const slider = html("input", { type: "range", min: 1, max: total, "aria-label": "Steps shown" });
  const [button, tally] = [html("button", {}, "Play"), html("output")];
  const clear = plot.checkpoint();
  const show = (count) => {
    slider.value = count;
    clear();
    tally.textContent = draw(slider.valueAsNumber);
  };
  let timer = null;
  const stop = () => {
    clearInterval(timer);
    [timer, button.textContent] = [null, "Play"];
  };
  const advance = () =>
    slider.valueAsNumber >= total ? stop() : show(slider.valueAsNumber + Math.ceil(total / 250));
  button.onclick = () => {
    if (timer !== null) return stop();
    show(1);
    [timer, button.textContent] = [setInterval(advance, 160), "Pause"];
  };
  slider.oninput = () => {
    stop();
    show(slider.valueAsNumber);
  };
  show(Math.min(initial, total));
  return html("div", { class: "player" }, button, slider, tally);
}

const provenance = (what) =>
  target.work.isTheRun
    ? `These are the first chain's own ${what}.`
    : `The run could not be repeated exactly, so these ${what} are from a new chain like it.`;

function envelopePlot({ envelope, trials }) {
  // Beside a pole, a few points are far above the rest.
  const heights = trials.map(([, y]) => y).filter(Number.isFinite).sort((a, b) => a - b);
  const reach = Math.min(span(envelope)[1], 2.5 * heights[Math.floor(0.9 * heights.length)]);
  const y = { range: [0, 1.06 * Math.max(densityTop(), reach)], label: "density" };
  const plot = new Plot("Rejection", TARGET_SIZE, targetAxis(0), y);
  plot.line(under(densityCurve()), "wash grey");
  plot.line(densityCurve(), "line true");
  plot.line(zip(target.density.xs, envelope), "bold amber");
  return plot;
}

function rejectionFigure({ trials }) {
  const isCurve = target.names.length === 1;
  const plot = isCurve ? envelopePlot(target.work) : shadedPlane("Rejection");
  const controls = player(plot, trials.length, 500, (count) => {
    const having = (fate) => trials.slice(0, count).filter(([, , isKept]) => isKept === fate);
    const [kept, rejected] = [having(true), having(false)];
    plot.crosses(rejected, "hair red");
    plot.dots(kept, "bead main");
    return `${kept.length} kept of ${count}`;
  });
  const legend = [["main", "kept"], ["red", "rejected"]];
  const text = isCurve
    ? "Points fall evenly under the envelope, and those under the density are kept."
    : "Points come from the proposal g, and each is kept with probability f / (M g).";
  return captioned("Rejection at work", isCurve ? [["amber", "envelope"], ...legend] : legend, plot,
    controls, caption(`${text} ${provenance("proposals")}`));
}

function inversionFigure({ cdf, draws, uniforms }) {
  const y = { range: [0, 1.02], label: "probability below" };
  const plot = new Plot("Inversion", TARGET_SIZE, targetAxis(0), y);
  plot.line(zip(target.density.xs, unpack(cdf)), "bold true");
  const edge = targetAxis(0).range[0];
  const controls = player(plot, draws.length, 25, (count) => {
    const points = zip(draws, uniforms).slice(0, count);
    const route = ([x, u]) => [[edge, u], [x, u], [x, 0]];
    plot.shapes(points.map(route), "faint main");
    plot.line(route(points.at(-1)), "bold amber");
    plot.dots(points, "disc main");
    const [x, u] = points.at(-1);
    return `draw ${count}: ${u.toFixed(3)} gives ${x.toPrecision(4)}`;
  });
  const text =
    "A uniform number goes across to the CDF, then down to a draw, so draws gather where the " +
    `CDF is steep. ${provenance("draws")}`;
  const legend = [["true", "CDF"], ["main", "draws"], ["amber", "the latest"]];
  return captioned("Inversion at work", legend, plot, controls, caption(text));
}

const NEVER_REFUSE = ["gibbs", "tempering"];
const isSame = (a, b) => a.every((x, i) => x === b[i]);

// A step's points as proposals that were refused, and others that it only looked at. Whatever was
// proposed after the point where the step ended was refused.
function sortTried({ from, path, tried, to }) {
  if (NEVER_REFUSE.includes(report.method)) {
    return { refused: [], passed: tried.filter((point) => !isSame(point, to)) };
  }
  if (report.method === "hmc" && isSame(from, to)) {
    return { refused: [...path.slice(-1), ...tried], passed: path.slice(0, -1) };
  }
  const taken = tried.findIndex((point) => isSame(point, to));
  const earlier = tried.slice(0, Math.max(0, taken));
  return { refused: tried.slice(taken + 1), passed: [...path, ...earlier] };
}

const PROPOSES = "Each step proposes a point. The chain moves there, or refuses it and stays.";
const CHAIN_METHODS = {
  metropolis: { steps: 60, text: PROPOSES },
  hastings: { steps: 60, text: PROPOSES },
  ensemble: { steps: 32, text: "Walkers take turns, and propose from where others have been." },
  nuts: {
    steps: 12,
    text: "Each step follows a path both ways until it turns back, then picks a point on it.",
  },
  hmc: { steps: 12, text: "Each step follows a path, and accepts or refuses its end." },
  gibbs: { steps: 20, text: "Each step redraws one variable after another, given the rest." },
  tempering: { steps: 20, text: "Hotter copies roam further, and pass points down to the chain." },
};

// In one variable, time runs down the plot, beneath the density.
function timelinePlot() {
  const y = { range: [-1.02, 0.3], ticks: null, label: "← steps" };
  const plot = new Plot("Steps", TARGET_SIZE, targetAxis(0), y);
  const top = densityTop();
  const curve = densityCurve().map(([x, y]) => [x, (0.28 * y) / top]);
  plot.line(under(curve), "wash grey");
  plot.line(curve, "line true");
  return plot;
}

function drawSteps(plot, steps, rows) {
  const place = (point, time) =>
    point.length === 1 ? [point[0], -(time + 0.5) / (rows + 0.5)] : point;
  const [looks, misses, moves] = [[], [], []];
  steps.forEach((step, i) => {
    const { refused, passed } = sortTried(step);
    const start = place(step.from, i);
    const later = (point) => place(point, i + 1);
    const isCorner = (point) => point.every((x, k) => x === step.from[k] || x === step.to[k]);
    const turns = report.method === "gibbs" ? passed.filter(isCorner) : [];
    looks.push(passed.map(later));
    misses.push(...refused.map((point) => [later(step.to), later(point)]));
    moves.push([start, ...turns.map(later), later(step.to)]);
  });
  plot.dots(looks.slice(0, -1).flat(), "dot pale amber");
  plot.shapes(misses, "faint dashed red");
  plot.crosses(misses.map(([, end]) => end), "line red");
  plot.shapes(moves, "line main");
  plot.dots(looks.at(-1), "bead amber");
  plot.dots([moves[0][0], ...moves.map((move) => move.at(-1))], "disc main");
}

function chainFigure({ steps }) {
  const method = CHAIN_METHODS[report.method];
  const plot = target.names.length === 1 ? timelinePlot() : shadedPlane("Steps");
  const controls = player(plot, steps.length, method.steps, (count) => {
    const shown = steps.slice(0, count);
    drawSteps(plot, shown, Math.max(count, method.steps));
    return `moved in ${shown.filter(({ from, to }) => !isSame(from, to)).length} of ${count} steps`;
  });
  const sorted = steps.map(sortTried);
  const isNuts = report.method === "nuts";
  const legend = [["main", isNuts || NEVER_REFUSE.includes(report.method) ? "draws" : "accepted"]];
  if (sorted.some(({ refused }) => refused.length > 0)) {
    legend.push(["red", isNuts ? "refused jumps between modes" : "refused"]);
  }
  if (sorted.some(({ passed }) => passed.length > 0)) legend.push(["amber", "visited on the way"]);
  return captioned(`The first steps of ${report.method}`, legend, plot, controls,
    caption(`${method.text} ${provenance("steps after warm-up")}`));
}

function showTarget() {
  const holder = find("#target .halves");
  find("#target").hidden = false;
  if (target.failure) {
    return holder.append(html("pre", {}, `The target cannot be drawn: ${target.failure}`));
  }
  holder.append(target.names.length === 1 ? curveFigure() : contourFigure());
  const { work } = target;
  const figures = { rejection: rejectionFigure, inversion: inversionFigure, chain: chainFigure };
  if (work && work.steps?.length !== 0) holder.append(figures[work.kind](work));
}
