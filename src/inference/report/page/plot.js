// Elements and axes. Text from the data only ever becomes a text node, never markup.

const report = JSON.parse(document.getElementById("data").textContent);
const find = (selector) => document.querySelector(selector);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child !== null));
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const sequence = (count) => Array.from({ length: count }, (_, i) => i);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const zip = (xs, ys) => xs.map((x, i) => [x, ys[i]]);
const between = (low, high, place) => low * (1 - place) + high * place;
const percent = (share) => `${Number((100 * share).toPrecision(2))}%`;
const whole = (count) => count.toLocaleString("en");
const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

const DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_";

// The inverse of `packed` in json.cpp.
function unpack({ low, high, digits }) {
  return sequence(digits.length / 2).map((i) => {
    const code = 64 * DIGITS.indexOf(digits[2 * i]) + DIGITS.indexOf(digits[2 * i + 1]);
    return code === 4095 ? NaN : between(low, high, code / 4094);
  });
}

// The least and greatest finite values, with a margin. Never empty, so that it can be an axis.
function span(values, margin = 0) {
  const finite = values.filter(Number.isFinite);
  if (finite.length === 0) return [0, 1];
  const low = finite.reduce((a, b) => Math.min(a, b));
  const high = finite.reduce((a, b) => Math.max(a, b));
  const room = low < high ? high * margin - low * margin : Math.abs(low) / 10 || 1;
  return [Math.max(low - room, -Number.MAX_VALUE), Math.min(high + room, Number.MAX_VALUE)];
}

// A round number, with the digits that tell it from one `step` away.
function tickText(value, step) {
  if (Math.abs(value) < step / 2) return "0";
  const size = Math.floor(Math.log10(Math.abs(value)) + 1e-9);
  const last = Math.floor(Math.log10(step) + 1e-9);
  if (last < -5 || last > 4 || size > 12) {
    const text = value.toExponential(Math.min(16, Math.max(0, size - last)));
    return text.replace(/\.?0*e\+?/, "e");
  }
  return value.toFixed(Math.max(0, -last));
}

// At most about `count` pairs of a value and its text.
function ticks([low, high], count, leastStep = 0) {
  const rough = Math.max(high / count - low / count, leastStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough * 0.8);
  const first = Math.ceil(low / step);
  const values = new Set(sequence(2 * count).map((i) => (first + i) * step));
  return [...values].filter((x) => x <= high).map((x) => [x, tickText(x, step)]);
}

// For an axis of natural logarithms.
function logTicks(range, count) {
  const decades = range.map((x) => x / Math.LN10);
  const label = (x) => [Math.log(x), tickText(x, x)];
  if (decades[1] - decades[0] > 2.2) return ticks(decades, count, 1).map(([n]) => label(10 ** n));
  return sequence(4)
    .flatMap((i) => [1, 3].map((multiple) => label(multiple * 10 ** (Math.floor(decades[0]) + i))))
    .filter(([x]) => x >= range[0] && x <= range[1]);
}

// Axes, and marks within them. An axis is { range, label, ticks }, where `ticks` is a function such
// as `logTicks`, or null for none. A point is [x, y], and one that is not finite is left out.
class Plot {
  constructor(name, [width, height], x, y) {
    const top = 6;
    const bottom = x.label ? 38 : 20;
    const ticksOf = (axis, count) =>
      axis.ticks === null ? [] : (axis.ticks ?? ticks)(axis.range, Math.max(2, Math.floor(count)));
    const longest = (marks) => Math.max(0, ...marks.map(([, text]) => text.length));
    const yTicks = ticksOf(y, (height - top - bottom) / 32);
    const left = Math.max(y.room ?? 0, 10 + 6.6 * longest(yTicks) + (y.label ? 18 : 0));
    this.width = width - left - 12;
    this.height = height - top - bottom;
    let xTicks = ticksOf(x, this.width / 56);
    if (longest(xTicks) > 6) xTicks = ticksOf(x, this.width / (11 * longest(xTicks)));

    const place = ([low, high], value) => (value / 2 - low / 2) / (high / 2 - low / 2);
    this.x = (value) => this.width * place(x.range, value);
    this.y = (value) => this.height * (1 - place(y.range, value));
    this.marks = svg("svg", { width: this.width, height: this.height });
    const frame = svg("g", { transform: `translate(${left} ${top})` }, this.marks);
    const viewBox = `0 0 ${width} ${height}`;
    this.element = svg("svg", { viewBox, role: "img", "aria-label": name }, frame);
    frame.append(...this.#axes(x, xTicks, y, yTicks, left));
    for (const [value] of yTicks) this.#path(`M0 ${this.y(value)}H${this.width}`, "grid");
  }

  #axes(x, xTicks, y, yTicks, left) {
    const text = (content, at, anchor, more = {}) =>
      svg("text", { x: at[0], y: at[1], "text-anchor": anchor, ...more }, content);
    const notches = xTicks.map(([value]) => `M${this.x(value)} ${this.height}v4`).join("");
    const level = { class: "label" };
    const upright = { ...level, transform: "rotate(-90)" };
    return [
      svg("path", { class: "axis", d: `M0 ${this.height}H${this.width}${notches}` }),
      ...xTicks.map(([value, label]) => text(label, [this.x(value), this.height + 16], "middle")),
      ...yTicks.map(([value, label]) => text(label, [-6, this.y(value) + 4], "end")),
      text(shorten(x.label ?? "", 30), [this.width / 2, this.height + 33], "middle", level),
      text(shorten(y.label ?? "", 28), [-this.height / 2, 12 - left], "middle", upright),
    ];
  }

  #path(d, classes) {
    this.marks.append(svg("path", { d, class: classes }));
  }

  // Null for a point that is not finite. Far points are drawn nearer, where browsers are accurate.
  #at([x, y]) {
    if (!Number.isFinite(x) || !Number.isFinite(y)) return null;
    const near = (pixels) => Math.max(-1e5, Math.min(1e5, pixels)).toFixed(1);
    return `${near(this.x(x))} ${near(this.y(y))}`;
  }

  #stroke(points) {
    const places = points.map((point) => this.#at(point));
    return places.map((at, i) => (at ? (places[i - 1] ? "L" : "M") + at : "")).join("");
  }

  // Lines or polygons, each a list of points.
  shapes(lists, classes) {
    this.#path(lists.map((points) => this.#stroke(points)).join(""), classes);
  }

  line(points, classes) {
    this.shapes([points], classes);
  }

  // Each box is [left, right, bottom, top].
  boxes(boxes, classes) {
    const corners = ([l, r, b, t]) => [[l, b], [l, t], [r, t], [r, b]];
    this.shapes(boxes.map(corners), classes);
  }

  // One path does not darken where it overlaps itself, so points are dealt among several.
  dots(points, classes, tail = "h0") {
    const marks = points.map((point) => this.#at(point)).filter(Boolean);
    for (const layer of sequence(Math.min(12, marks.length))) {
      const dealt = marks.filter((_, i) => i % 12 === layer);
      this.#path(dealt.map((at) => `M${at}${tail}`).join(""), classes);
    }
  }

  crosses(points, classes) {
    this.dots(points, classes, "m-2.5 -2.5l5 5m0 -5l-5 5");
  }

  // Returns a function that removes every mark made after now.
  checkpoint() {
    const count = this.marks.childElementCount;
    return () => [...this.marks.children].slice(count).forEach((mark) => mark.remove());
  }
}

// Each entry is a colour's class and its meaning.
const key = (entries) =>
  html("div", { class: "key" },
    entries.map(([colour, text]) => html("span", {}, html("i", { class: colour }), text)));

// A histogram's bars, as probabilities if each is one whole number, and otherwise as densities.
function bars({ low, high, counts, outside, isDiscrete }) {
  const total = sum(counts) + outside;
  const edge = (i) => between(low, high, i / counts.length);
  const [gap, width] = isDiscrete ? [0.14, 1] : [0.03, edge(1) - edge(0)];
  return counts.map((count, i) => [edge(i + gap), edge(i + 1 - gap), 0, count / total / width]);
}

const tallest = (boxes) => span([0, ...boxes.map((box) => box[3])])[1];
