// The true density of a target in one or two variables, over the draws.

const { target } = report;
const TARGET_SIZE = [560, 360];
const targetAxis = (i) => ({ range: span(target.ranges[i], 0.015), label: target.names[i] });

const captioned = (title, legend, plot, ...below) =>
  html("figure", {}, html("h3", {}, title), key(legend), plot.element, ...below);
const caption = (text) => html("figcaption", {}, text);

// The region between a curve and zero.
const under = (points) => {
  const finite = points.filter(([, y]) => Number.isFinite(y));
  return finite.length > 0 ? [[finite[0][0], 0], ...finite, [finite.at(-1)[0], 0]] : [];
};

const densityCurve = () => zip(target.density.xs, target.density.heights);

// A pole is cut off, or it would flatten all the rest.
function densityTop() {
  const peak = span(target.density.heights)[1];
  const bar = tallest(bars(target.density.histogram));
  return bar > 0 ? Math.min(peak, 1.5 * bar) : peak;
}

function curveFigure() {
  const { histogram, massOutside } = target.density;
  const boxes = bars(histogram);
  const y = { range: [0, 1.06 * Math.max(densityTop(), tallest(boxes))], label: "density" };
  const plot = new Plot("The true density over the draws", TARGET_SIZE, targetAxis(0), y);
  plot.boxes(boxes, "soft main");
  plot.line(densityCurve(), "bold true");
  const share = histogram.outside / (sum(histogram.counts) + histogram.outside);
  let text = "The bars should follow the curve.";
  if (!Number.isFinite(massOutside)) {
    text += " The curve is scaled to its area within the plot.";
  } else if (Math.max(share, massOutside) > 0.001) {
    text += ` Beyond the plot lie ${percent(share)} of the draws`;
    text += ` and ${percent(massOutside)} of the mass.`;
  }
  const legend = [["true", "true density"], ["main", "draws"]];
  return captioned("The draws and the density", legend, plot, caption(text));
}

// Marching squares: the part of each cell that is above `level`, and the edges of those parts.
function contour(grid, level) {
  const size = Math.sqrt(grid.length);
  const at = (i, j) => [i, j].map((k, axis) => between(...target.ranges[axis], (k + 0.5) / size));
  const [regions, edges] = [[], []];
  for (let j = 0; j + 1 < size; j++) {
    for (let i = 0; i + 1 < size; i++) {
      const corners = [[i, j], [i + 1, j], [i + 1, j + 1], [i, j + 1]];
      const heights = corners.map(([a, b]) => grid[b * size + a] - level);
      const [region, exits] = [[], []];
      corners.forEach((corner, k) => {
        const [next, here, there] = [corners[(k + 1) % 4], heights[k], heights[(k + 1) % 4]];
        if (here >= 0) region.push(at(...corner));
        if (here >= 0 === there >= 0) return;
        if (here >= 0) exits.push(region.length);
        region.push(at(...corner.map((c, axis) => between(c, next[axis], here / (here - there)))));
      });
      if (region.length > 0) regions.push(region);
      for (const k of exits) edges.push([region[k], region[(k + 1) % region.length]]);
    }
  }
  return { regions, edges };
}

let contours;

function planePlot(name) {
  const plot = new Plot(name, TARGET_SIZE, targetAxis(0), targetAxis(1));
  contours ??= target.density.levels.map((level) => contour(unpack(target.density.grid), level));
  return plot;
}

function shadedPlane(name) {
  const plot = planePlot(name);
  for (const { regions } of contours) plot.shapes(regions, "wash grey");
  return plot;
}

function contourFigure() {
  const plot = planePlot("The true density over the draws");
  plot.dots(zip(...target.density.draws.map(unpack)), "speck main");
  for (const { edges } of contours) plot.shapes(edges, "line true");
  const shares = new Intl.ListFormat("en-GB").format(target.density.shares.map(percent));
  const text = `Within the contours lie ${shares} of the mass in view. The draws should match.`;
  const legend = [["true", "true density"], ["main", "draws"]];
  return captioned("The draws and the density", legend, plot, caption(text));
}
