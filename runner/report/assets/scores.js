// The sections on scores: the leaderboard, and F1 by level.
"use strict";

section("leaderboard", BOARDS, ({ view, find }, board) => {
  const lines = content.boards[board];
  view.querySelectorAll(`[data-board]:not([data-board="${board}"])`).forEach((each) => each.remove());
  if (!lines.length) return nothing(find("figure"), NOT_SCORED);
  const points = (field, text, keep = () => true) =>
    lines.flatMap((line, y) =>
      keep(line) ? { y, estimate: line[field], hover: [rowOf(line).name, `${text} ${score(line[field][0])}  ${interval(line[field])}`] } : [],
    );
  const micro = (keep) => points("micro", "Micro F1", keep);
  const baseline = bestBaseline(lines);
  const chart = (frame) => forest(frame, {
    names: lines.map((line) => rowOf(line).short),
    values: lines.map((line) => score(line.micro[0])),
    series: [
      { name: "Micro F1", colour: colours.model, points: micro((line) => !rowOf(line).baseline && line.beatsBaseline !== false) },
      { name: "Micro F1, not above baseline", colour: colours.weak, points: micro((line) => line.beatsBaseline === false) },
      { name: "Baseline", colour: colours.baseline, points: micro((line) => rowOf(line).baseline) },
      { name: "Full-code F1", colour: colours.soft, symbol: "diamond-open", bars: false, points: points("code", "Full-code F1") },
    ],
    title: withBars("F1", lines.map((line) => line.micro)),
    rule: baseline && { x: baseline.micro[0], name: "Best baseline" },
    nonNegative: true,
  });
  figure(find("figure"), board, "F1 by model", chart);
});

const placeAmongItsKind = (row) => content.rows.slice(0, row).filter((other) => other.baseline === content.rows[row].baseline).length;
const standingOut = new Set([...content.rows.keys()].filter((row) => placeAmongItsKind(row) < 5));

function colourOf(row) {
  const own = content.rows[row].baseline ? [colours.baseline, colours.ink] : colours.rows;
  return own[placeAmongItsKind(row) % own.length];
}

section("levels", null, ({ find, redraw }) => {
  const chips = content.rows.map((row, place) => {
    const chip = toggle(row.short, standingOut.has(place), () => {
      if (!standingOut.delete(place)) standingOut.add(place);
      redraw();
      document.querySelector(".chips").children[place].focus({ preventScroll: true });
    });
    chip.style.setProperty("--colour", colourOf(place));
    return chip;
  });
  find(".controls").append(element("div", { className: "chips" }, ...chips));
  const tasks = content.tasks.filter((task) => content.boards[task].length);
  find(".panels").append(...tasks.map(() => element("figure")));
  find(".tables").append(...tasks.map(levelsTable));
  tasks.forEach((task, place) => figure(find(".panels").children[place], task, "F1 by level", (frame) => levelsChart(frame, task)));
});

function levelsTable(task) {
  const cell = (level) => element("span", {}, withInterval(level.f1), element("small", { className: "below" }, `P ${score(level.precision)} R ${score(level.recall)}`));
  const rows = content.boards[task].map((line) => [rowOf(line).short, ...line.levels.map(cell)]);
  return table(capitalised(task), ["Model", ...content.levels[task].map(capitalised)], rows);
}

function levelsChart(frame, task) {
  const levels = content.levels[task];
  const traces = content.boards[task].map((line) => {
    const [row, strong] = [rowOf(line), standingOut.has(line.row)];
    const color = strong ? colourOf(line.row) : colours.faint;
    const estimates = line.levels.map((level) => level.f1);
    return {
      type: "scatter",
      mode: strong ? "lines+markers" : "lines",
      name: plain(row.short),
      showlegend: strong,
      zorder: Number(strong),
      x: levels.map((_, place) => place),
      y: estimates.map(([value]) => value),
      error_y: strong ? { ...errorBars(estimates, color), thickness: 1.2 } : undefined,
      line: { color, width: strong ? 2.2 : 1, dash: row.baseline ? "dash" : "solid" },
      marker: { size: 6 },
      hovertext: estimates.map((each, place) => `${plain(row.name)}<br>${levels[place]}: ${score(each[0])}  ${interval(each)}`),
      hoverinfo: "text",
      cliponaxis: false,
    };
  });
  // The chips are the page's legend, but a saved picture needs one of its own, to the right.
  const legend = frame.saved ? Math.max(0, ...[...standingOut].map((row) => textWidth(content.rows[row].short, 12))) + 70 : 0;
  const tickfont = { size: frame.width < 420 ? 10.5 : 12, color: colours.soft };
  return {
    traces,
    key: frame.saved && traces.some((trace) => !trace.showlegend) && "Faint lines are the other rows.",
    height: frame.height ?? (printing ? 230 : 300),
    margin: { l: 46, r: 8 + legend, t: 10, b: 30 },
    showlegend: frame.saved,
    legend: { x: 1.02, y: 1, font: { size: 12 } },
    xaxis: axis({ tickvals: levels.map((_, place) => place), ticktext: levels, tickangle: 0, showgrid: false, range: [-0.3, levels.length - 0.7], tickfont }),
    yaxis: axis({ title: "F1", range: [-0.01, 1.01], dtick: 0.2 }),
  };
}
