// How the report's charts look, and the dot-and-interval chart that several sections share.
"use strict";

const THEMES = {
  light: {
    paper: "#ffffff", ink: "#1c2430", soft: "#5b6675", grid: "#e9ecf0", faint: "#ccd2d9",
    model: "#17609c", pale: "#86afd3", baseline: "#727d8b", weak: "#b86e00", wrong: "#e9a563", unmatched: "#9aa4b0",
    rows: ["#17609c", "#d9620f", "#12896a", "#b04a97", "#c9a10a", "#45a7dc", "#6b4bb5", "#b3261e"],
    nearness: ["#0f4c81", "#3b7fb8", "#6fa8d6", "#a3c8e6", "#d3e5f5"],
    differences: ["#e08a3c", "#fbe4cc", "#eceff2", "#d3e5f5", "#5b9bd0"],
  },
  dark: {
    paper: "#12171e", ink: "#e4e9ef", soft: "#9daab9", grid: "#262f3a", faint: "#3c4756",
    model: "#6db3ee", pale: "#4f83b0", baseline: "#8f9bab", weak: "#eeaa45", wrong: "#c07a36", unmatched: "#5a6573",
    rows: ["#6db3ee", "#f5934e", "#45c7a2", "#e083c8", "#e3c545", "#a5e0fa", "#a690ea", "#f07a72"],
    nearness: ["#b5dbfb", "#74b2e6", "#4785bb", "#2f5f8a", "#23415e"],
    differences: ["#a35a17", "#4d3520", "#232b35", "#1f3c57", "#266aa6"],
  },
};
let colours = THEMES.light;
const FONT = getComputedStyle(document.body).fontFamily;
const ruler = document.createElement("canvas").getContext("2d");

// Plotly reads a few HTML tags in any text that it is given.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const withBars = (name, estimates) => (estimates.some(([, low]) => low != null) ? `${name}, with 95% interval` : name);

function textWidth(text, size) {
  ruler.font = `${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

function axis(settings) {
  const title = settings.title && { text: settings.title, font: { size: 13, color: colours.soft }, standoff: 8 };
  return { fixedrange: true, zeroline: false, gridcolor: colours.grid, tickfont: { size: 12, color: colours.soft }, ...settings, title };
}

function label(text, settings) {
  return { text, showarrow: false, borderpad: 0, font: { size: 13 }, ...settings };
}

// The layout of a chart with a line for each name. Names stand to the left or, on a phone, above.
function byLines(frame, names, values = []) {
  const { narrow } = frame;
  const shown = names.map((name) => clipped(name, narrow ? 38 : 52));
  const widest = (texts) => Math.max(0, ...texts.map((text) => textWidth(text, 13)));
  const step = narrow ? 42 : names.length > 8 || printing ? 26 : 42;
  const margin = { l: narrow ? 12 : widest(shown) + 18, r: narrow ? 16 : widest(values) + 24, t: 36, b: 48 };
  const above = narrow ? { yshift: 16, font: { size: 12 }, bgcolor: colours.paper } : {};
  const beside = (text, y, x, xanchor, xshift) => label(plain(text), { xref: "paper", x, y, xanchor, xshift, ...above });
  return {
    height: frame.height ?? step * names.length + margin.t + margin.b + (narrow ? 40 : 0),
    lines: names.length,
    margin,
    yaxis: axis({ range: [names.length - 0.5, narrow ? -0.8 : -0.5], visible: false }),
    annotations: [
      ...shown.map((name, y) => beside(name, y, 0, narrow ? "left" : "right", narrow ? -10 : -12)),
      ...values.map((value, y) => beside(value, y, 1, narrow ? "right" : "left", 14)),
    ],
  };
}

function errorBars(estimates, color) {
  return {
    type: "data",
    array: estimates.map(([value, , high]) => (high ?? value) - value),
    arrayminus: estimates.map(([value, low]) => value - (low ?? value)),
    color,
    thickness: 2,
    width: 0,
  };
}

// Each of `series` is {name, colour, symbol, bars, points: [{y, estimate, hover}]}. `rule` is a dashed line.
function forest(frame, { names, values, series, title, rule, nonNegative }) {
  const layout = byLines(frame, names, values);
  const traces = series
    .filter((each) => each.points.length)
    .map(({ name, colour, symbol = "circle", bars = true, points }) => ({
      type: "scatter",
      mode: "markers",
      name: plain(name),
      x: points.map((point) => point.estimate[0]),
      y: points.map((point) => point.y),
      error_x: bars ? errorBars(points.map((point) => point.estimate), colour) : undefined,
      marker: { color: colour, symbol, size: bars ? 10 : 8, line: { color: colour, width: 1.4 } },
      hovertext: points.map((point) => point.hover.map(plain).join("<br>")),
      hoverinfo: "text",
      cliponaxis: false,
    }));
  if (rule) {
    const line = { color: colours.baseline, width: 1.3, dash: "dash" };
    traces.push({ type: "scatter", mode: "lines", name: rule.name, showlegend: Boolean(rule.name), x: [rule.x, rule.x], y: [-1, names.length], line, hoverinfo: "skip" });
  }
  if (frame.narrow) layout.height += 12 * traces.length;  // The legend may take a line for each.
  const xaxis = axis({ title, rangemode: nonNegative ? "nonnegative" : "normal" });
  return { ...layout, traces, xaxis, showlegend: true };
}
