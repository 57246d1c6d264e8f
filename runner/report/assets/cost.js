// The section on F1 against cost.
"use strict";

const dollars = (usd) => `$${Number(usd.toPrecision(2)).toLocaleString("en-US", { minimumFractionDigits: usd < 1 ? 2 : 0, maximumFractionDigits: 10 })}`;

section("cost", BOARDS, ({ find }, board) => {
  const models = content.boards[board].filter((line) => !rowOf(line).baseline);
  const unknown = models.filter((line) => line.cost == null).map((line) => rowOf(line).name);
  find(".note").textContent = unknown.length ? `Left out, as their cost is unknown: ${unknown.join(", ")}.` : "";
  const priced = models.filter((line) => line.cost != null).map((line) => ({ ...line, usd: (1000 * line.cost) / line.scored }));
  find("details").hidden = !priced.length;
  if (!priced.length) return nothing(find("figure"), "No model here has a known cost.");
  figure(find("figure"), board, "micro F1 against cost", (frame) => costChart(frame, priced, bestBaseline(content.boards[board])));
  const rows = priced.map((line) => [rowOf(line).short, withInterval(line.micro), dollars(line.usd)]);
  find(".tables").append(table("", ["Model", "Micro F1", "Per 1,000 cases"], rows));
});

// Cost runs over several powers of ten. Free models have no logarithm, and get a column of their own.
function costScale(lines) {
  const powers = lines.filter((line) => line.usd).map((line) => Math.log10(line.usd));
  const [low, high] = powers.length ? [Math.min(...powers) - 0.3, Math.max(...powers) + 0.3] : [0, 0];
  const steps = high - low > 2.2 ? [1] : [1, 2, 5];
  const ticks = [];
  for (let power = Math.floor(low); powers.length && power <= high; power++) {
    ticks.push(...steps.map((step) => [power + Math.log10(step), dollars(step * 10 ** power)]).filter(([x]) => x >= low && x <= high));
  }
  const gap = 0.14 * (high - low) || 1;
  const hasFree = powers.length < lines.length;
  if (hasFree) ticks.unshift([low - gap, "free"]);
  return { ticks, range: [hasFree ? low - 1.4 * gap : low, high], x: (line) => (line.usd ? Math.log10(line.usd) : low - gap) };
}

function costChart(frame, lines, baseline) {
  const scale = costScale(lines);
  const f1 = (line) => line.micro[0];
  const isBest = (line) => !lines.some((other) => other.usd <= line.usd && f1(other) > f1(line));
  const best = lines.filter(isBest).sort((a, b) => a.usd - b.usd);
  const ends = [...lines.flatMap((line) => line.micro), baseline && f1(baseline)].filter((value) => value != null);
  const pad = 0.1 * (Math.max(...ends) - Math.min(...ends)) + 0.01;
  const [bottom, top] = [Math.max(Math.min(...ends) - pad, -0.005), Math.max(...ends) + pad];
  const margin = { l: 64, r: 10, t: 16, b: 50 };
  const height = frame.height ?? (lines.length > 6 && !printing ? 480 : 340);
  const [wide, tall] = [frame.width - margin.l - margin.r, height - margin.t - margin.b];
  const pixel = (line) => [(wide * (scale.x(line) - scale.range[0])) / (scale.range[1] - scale.range[0]), (tall * (top - f1(line))) / (top - bottom)];
  const dots = (own, color) => ({
    type: "scatter",
    mode: "markers",
    x: own.map(scale.x),
    y: own.map(f1),
    error_y: { ...errorBars(own.map((line) => line.micro), color), thickness: 1.3 },
    marker: { color, size: 10 },
    hovertext: own.map((line) => `${plain(rowOf(line).name)}<br>Micro F1 ${score(f1(line))}<br>${dollars(line.usd)} per 1,000 cases`),
    hoverinfo: "text",
  });
  const size = frame.narrow ? 10.5 : 12;
  const named = [...best, ...lines.filter((line) => !isBest(line))];
  const rule = baseline && (tall * (top - f1(baseline))) / (top - bottom);
  const reserved = baseline ? [[wide - textWidth(rowOf(baseline).short, size), rule, wide, rule + 18]] : [];
  const annotations = placeLabels(named.map((line) => [pixel(line), rowOf(line).short]), reserved, size, wide).flatMap((shift, place) => {
    const line = named[place];
    const font = { size, color: isBest(line) ? colours.ink : colours.soft };
    return shift ? label(plain(rowOf(line).short), { x: scale.x(line), y: f1(line), font, xanchor: "left", bgcolor: `${colours.paper}c0`, ...shift }) : [];
  });
  const shapes = [];
  if (baseline) {
    shapes.push({ type: "line", xref: "paper", x0: 0, x1: 1, y0: f1(baseline), y1: f1(baseline), layer: "below", line: { color: colours.baseline, width: 1.3, dash: "dash" } });
    annotations.push(label(plain(rowOf(baseline).short), { xref: "paper", x: 1, y: f1(baseline), xanchor: "right", yshift: -9, font: { size, color: colours.soft } }));
  }
  const frontier = { type: "scatter", mode: "lines", x: best.map(scale.x), y: best.map(f1), line: { color: colours.pale, width: 2, shape: "hv" }, hoverinfo: "skip" };
  return {
    traces: [frontier, dots(lines.filter((line) => !isBest(line)), colours.baseline), dots(best, colours.model)],
    key: frame.saved && "No model is both cheaper and better than one on the solid line.",
    height,
    margin,
    annotations,
    shapes,
    showlegend: false,
    xaxis: axis({ title: "USD per 1,000 cases (log scale)", range: scale.range, tickvals: scale.ticks.map(([x]) => x), ticktext: scale.ticks.map(([, text]) => text) }),
    yaxis: axis({ title: "Micro F1, with 95% interval", range: [bottom, top] }),
  };
}

// For each [[x, y], text], a shift that keeps its label clear of dots and earlier labels, or nothing.
function placeLabels(points, reserved, size, wide) {
  const taken = [...reserved, ...points.map(([[x, y]]) => [x - 6, y - 6, x + 6, y + 6])];
  const clear = ([left, top, right, bottom]) =>
    left >= 0 && right <= wide && !taken.some((box) => left < box[2] && right > box[0] && top < box[3] && bottom > box[1]);
  return points.map(([[x, y], text]) => {
    const width = textWidth(text, size);
    for (const rise of [9, -10, 0, 18, -19]) {
      for (const xshift of [-8 - width, 8]) {
        const box = [x + xshift, y - rise - size * 0.6, x + xshift + width, y - rise + size * 0.6];
        if (clear(box)) {
          taken.push(box);
          return { xshift, yshift: rise };
        }
      }
    }
    return null;
  });
}
