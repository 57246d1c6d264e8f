// The section on paired comparisons.
"use strict";

const pNumber = (p) => (p < 0.001 ? "< 0.001" : p.toFixed(3));
const pValue = (p) => `p ${p < 0.001 ? "" : "= "}${pNumber(p)}`;
const gapInterval = ([, low, high]) => (low == null ? "–" : `${signed(low)} to ${signed(high)}`);
const verdictOf = (pair) => (pair.tie ? "Exact tie" : pair.differs ? "Significant" : "Not told apart");

section("pairs", BOARDS, ({ find, menu }, board) => {
  const lines = content.boards[board];
  const all = content.pairs.filter((each) => each.board === board);
  const pairs = new Map();
  for (const pair of all) {
    const [value, low, high] = pair.difference;
    pairs.set(`${pair.a} ${pair.b}`, pair);
    pairs.set(`${pair.b} ${pair.a}`, { ...pair, a: pair.b, b: pair.a, difference: low == null ? [-value, null, null] : [-value, -high, -low] });
  }
  const between = (a, b) => pairs.get(`${a} ${b}`);
  if (lines.length < 4 || !all.length) find(".matrix").remove();
  find("details").hidden = all.length < 2;
  if (!all.length) return nothing(find("figure"), "There are no two rows with a scored case in common here.");
  const reference = menu("Against", rowChoices(lines));
  const own = lines.flatMap((line) => between(line.row, reference) ?? []);
  const points = (differs) => own.flatMap((pair, y) => (pair.differs === differs ? { y, estimate: pair.difference, hover: pairHover(pair) } : []));
  const chart = (frame) => forest(frame, {
    names: own.map((pair) => content.rows[pair.a].short),
    values: own.map((pair) => (pair.tie ? "exact tie" : frame.narrow ? pValue(pair.p) : `${signed(pair.difference[0])}   ${pValue(pair.p)}`)),
    series: [
      { name: "Significant", colour: colours.model, points: points(true) },
      { name: "Not told apart", colour: colours.baseline, symbol: "circle-open", points: points(false) },
    ],
    title: withBars("Difference in micro F1", own.map((pair) => pair.difference)),
    rule: { x: 0 },
  });
  figure(find("figure"), board, `each model minus ${content.rows[reference].short}`, chart);
  find(".tables").append(pairsTable("Model", own, (pair) => content.rows[pair.a].short));
  const ranked = lines.flatMap((a, place) => lines.slice(place + 1).flatMap((b) => between(a.row, b.row) ?? []));
  find("details").append(pairsTable("Pair", ranked, (pair) => `${content.rows[pair.a].short} minus ${content.rows[pair.b].short}`));
  if (find(".matrix")) figure(find(".matrix figure"), board, "row minus column, in points of micro F1", (frame) => pairMatrix(frame, lines, between));
});

function pairsTable(header, pairs, name) {
  const rows = pairs.map((pair) => [name(pair), signed(pair.difference[0]), gapInterval(pair.difference), pNumber(pair.p), verdictOf(pair), count(pair.cases), count(pair.patients)]);
  return table("", [header, "Difference", "95% interval", "p, corrected", "Verdict", "Cases", "Patients"], rows);
}

function pairHover(pair) {
  const ci = pair.difference[1] == null ? "" : ` (${gapInterval(pair.difference)})`;
  return [content.rows[pair.a].name, `minus ${content.rows[pair.b].name}`, `${signed(pair.difference[0])}${ci}, ${pValue(pair.p)}`];
}

function pairMatrix(frame, lines, between) {
  const { narrow } = frame;
  const grid = (show) => lines.map((a) => lines.map((b) => (between(a.row, b.row) ? show(between(a.row, b.row)) : null)));
  const largest = Math.max(0.01, ...grid((pair) => Math.abs(pair.difference[0])).flat());
  const places = lines.map((_, place) => place);
  const names = lines.map((line, place) => (narrow ? `${place + 1} ${clipped(rowOf(line).short.split("/").pop(), 15)}` : `${rowOf(line).short}  ${place + 1}`));
  const size = narrow ? 10 : 12;
  const left = Math.max(...names.map((name) => textWidth(name, size))) + 10;
  const side = Math.min((frame.width - left) / lines.length, frame.saved ? 140 : 64);
  const shade = (pair) => (pair.differs ? Math.sign(pair.difference[0]) * (0.25 + (0.75 * Math.abs(pair.difference[0])) / largest) : 0);
  const trace = {
    type: "heatmap",
    z: grid(shade),
    zmin: -1,
    zmax: 1,
    colorscale: [0, 0.38, 0.5, 0.62, 1].map((stop, place) => [stop, colours.differences[place]]),
    showscale: false,
    xgap: narrow ? 1 : 2,
    ygap: narrow ? 1 : 2,
    text: grid((pair) => (pair.tie ? "tie" : signed(100 * pair.difference[0], 1))).map((row) => row.map((text) => text ?? "")),
    texttemplate: side >= 36 ? "%{text}" : "",
    textfont: { size: 11.5, color: colours.ink },
    hovertext: grid((pair) => pairHover(pair).map(plain).join("<br>")),
    hoverinfo: "text",
    hoverongaps: false,
  };
  const ticks = { tickvals: places, showgrid: false, ticks: "", tickangle: 0, tickfont: { size, color: colours.ink } };
  return {
    traces: [trace],
    key: "Blue: the row is significantly ahead. Orange: behind. Grey: not told apart.",
    height: frame.height ?? lines.length * Math.min(Math.max(side, 18), 28) + 34,
    margin: { l: left, r: frame.width - left - side * lines.length, t: 28, b: 6 },
    xaxis: axis({ ...ticks, side: "top", ticktext: places.map((place) => place + 1) }),
    yaxis: axis({ ...ticks, autorange: "reversed", ticktext: names.map(plain) }),
  };
}
