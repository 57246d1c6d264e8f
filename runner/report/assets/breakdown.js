// The sections on for whom a model fails, and why.
"use strict";

const MOST_VALUES = 60;
const firstModel = (lines) => lines.find((line) => !rowOf(line).baseline)?.row;
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const sizeOf = ([cases, patients]) => `${counted(cases, "case")}, ${counted(patients, "patient")}`;
const subgroupCell = (found) => element("span", {}, withInterval(found[3]), element("small", { className: "below" }, sizeOf(found)));

section("subgroups", content.tasks, ({ find, menu }, task) => {
  const groups = content.subgroups[task];
  find("details").hidden = !groups.length;
  if (!groups.length) return nothing(find("figure"), "These cases have no groups to show.");
  const lines = content.boards[task];
  const name = menu("By", titled(groups.map((group) => group.name)), { fallback: groups.find((group) => group.name === "age_band")?.name });
  const row = menu("Model", rowChoices(lines), { fallback: firstModel(lines) });
  const all = groups.find((group) => group.name === name).values.filter((value) => value.rows[row]);
  const largest = new Set([...all].sort((a, b) => b.rows[row][0] - a.rows[row][0]).slice(0, MOST_VALUES));
  const values = all.filter((value) => largest.has(value));
  const points = (own, keep) =>
    values.flatMap((value, y) => {
      const [, , small, estimate] = value.rows[own] ?? [];
      if (!estimate || !keep(small)) return [];
      return { y, estimate, hover: [value.name, content.rows[own].name, `${score(estimate[0])}  ${interval(estimate)}`] };
    });
  const baseline = bestBaseline(lines);
  const by = name.replaceAll("_", " ");
  const rest = all.length > values.length ? ` (the ${MOST_VALUES} largest of ${count(all.length)})` : "";
  const chart = (frame) => forest(frame, {
    names: values.map((value) => value.name),
    values: values.map((value) => sizeOf(value.rows[row])),
    series: [
      { name: content.rows[row].short, colour: colours.model, points: points(row, (small) => !small) },
      { name: points(row, (small) => !small).length ? "Small group" : `${content.rows[row].short}, small group`, colour: colours.pale, symbol: "circle-open", points: points(row, (small) => small) },
      { name: baseline ? rowOf(baseline).short : "", colour: colours.baseline, symbol: "square-open", bars: false, points: baseline && baseline.row !== row ? points(baseline.row, () => true) : [] },
    ],
    title: withBars("Micro F1", values.map((value) => value.rows[row][3])),
    rule: { x: lines.find((line) => line.row === row).micro[0], name: "All cases" },
    nonNegative: true,
  });
  figure(find("figure"), task, `micro F1 by ${by}${rest}`, chart);
  const compared = baseline && baseline.row !== row ? [baseline] : [];
  const rows = values.map((value) => {
    const [cases, patients, small, estimate] = value.rows[row];
    const group = element("span", {}, value.name, " ", small ? element("span", { className: "flag" }, "small") : "");
    return [group, count(cases), count(patients), withInterval(estimate), ...compared.map((line) => score(value.rows[line.row]?.[3][0]))];
  });
  find(".tables").append(table(content.rows[row].short, [capitalised(by), "Cases", "Patients", "Micro F1", ...compared.map(() => "Baseline")], rows));
  const headers = values.map((value) => value.name);
  const cells = (line) => values.map((value) => (value.rows[line.row] ? subgroupCell(value.rows[line.row]) : "–"));
  find("details").append(table("", ["Model", ...headers], lines.map((line) => [rowOf(line).short, ...cells(line)])));
});

section("errors", content.tasks, ({ find, menu }, task) => {
  const lines = content.errors[task];
  if (!lines.length) return nothing(find("figure"), NOT_SCORED);
  figure(find("figure"), task, "how near the predicted codes came", (frame) => nearnessChart(frame, task, lines));
  if (!lines[0].ownVocabulary) {
    find("figure").after(element("p", { className: "warning" }, "The run's code pool has moved or changed, so near misses and titles follow today's."));
  }
  find(".answers").prepend(answersTable(lines));
  find(".items").prepend(itemsTable(lines));
  if (lines[0].flagged) find(".notation").prepend(notationTable(lines));
  else find(".notation").remove();
  const row = menu("Model", rowChoices(lines), { fallback: firstModel(lines), bar: 1 });
  const own = lines.find((line) => line.row === row);
  const lists = [
    ["Most missed", "Code", own.mostMissed],
    ["Most over-predicted", "Code", own.mostOverPredicted],
    ["Unmatched phrases", "Phrase", own.phrases],
    ["Invented codes", "Code", own.inventedCodes],
    ...Object.entries(own.flagged ?? {}).map(([flag, { commonest }]) => [content.flags[flag][0], "Item", commonest]),
  ];
  for (const [caption, kind, entries] of lists.filter((list) => list[2]?.length)) {
    const rows = entries.map(([name, title, answers, inGold]) => [
      element("span", {}, element("b", {}, name), ` ${title ?? ""}`),
      inGold ? `${count(answers)} of ${count(inGold)}` : count(answers),
    ]);
    find(".panels").append(table(caption, [kind, "Answers"], rows));
  }
  if (!find(".panels").children.length) find(".panels").append(element("p", { className: "empty" }, "There are none to list."));
});

function nearnessChart(frame, task, lines) {
  const near = content.levels[task].slice(0, -1).reverse();
  const kinds = ["Exact", ...near.map((level) => `Same ${level}`), "Wrong at every level", "Matched nothing"];
  const fills = [colours.nearness[0], ...colours.nearness.slice(-near.length), colours.wrong, colours.unmatched];
  const counts = lines.map((line) => [...line.codes, line.unmatched]);
  const totals = counts.map((own) => own.reduce((sum, each) => sum + each));
  const traces = kinds.map((name, kind) => {
    const shares = counts.map((own, y) => (totals[y] ? own[kind] / totals[y] : 0));
    return {
      type: "bar",
      orientation: "h",
      name,
      x: shares,
      y: lines.map((_, y) => y),
      width: frame.narrow ? 0.4 : 0.72,
      marker: { color: fills[kind] },
      text: shares.map((share) => (share * frame.width > 45 ? `${Math.round(100 * share)}%` : "")),
      textposition: "inside",
      insidetextanchor: "middle",
      textangle: 0,
      textfont: { size: 11 },
      hovertext: lines.map((line, y) => `${plain(rowOf(line).name)}<br>${name}: ${count(counts[y][kind])} of ${count(totals[y])}`),
      hoverinfo: "text",
    };
  });
  return {
    traces,
    showlegend: true,
    ...byLines(frame, lines.map((line) => rowOf(line).short)),
    barmode: "stack",
    xaxis: axis({ title: "Share of predictions", range: [0, 1], tickformat: ".0%", showgrid: false }),
  };
}

function answersTable(lines) {
  const headers = ["Model", "Answers", "Refused", "Filtered", "Unreadable", "Only reasoning", "Cut off", "Record cut", "Reprompted", "F1 before reprompts", "Micro F1"];
  const rows = lines.map((line) => {
    const { refusal, filtered, unreadable, reasoning } = line.outcomes;
    const known = (text) => (rowOf(line).imported ? "–" : text);
    const asking = [...[reasoning, line.cut_off, line.truncated, line.reprompted].map(count), score(line.f1Before)];
    return [rowOf(line).short, count(line.answers), count(refusal), known(count(filtered)), count(unreadable), ...asking.map(known), score(line.f1)];
  });
  return table("What became of the answers", headers, rows);
}

function itemsTable(lines) {
  const headers = ["Model", "Items per answer", "Written as a code", "Matched as a phrase", "Unmatched", "With an invented code"];
  const rows = lines.map((line) => [
    rowOf(line).short,
    (line.items / line.answers).toFixed(1),
    ...[line.written, line.matched, line.unmatched, line.invented].map((part) => percent(part, line.items)),
  ]);
  return table("How their items became codes", headers, rows);
}

function notationTable(lines) {
  const flags = Object.keys(content.flags);
  const alone = (value, items, line) => (value == null ? "–" : element("span", {}, score(value), element("small", { className: "below" }, `${Math.round((100 * items) / line.items)}% of items`)));
  const rows = lines.map((line) => [
    rowOf(line).short,
    score(line.f1),
    alone(line.f1ByWords, line.with_words, line),
    alone(line.f1ByCodes, line.with_code, line),
    ...flags.map((flag) => count(line.flagged[flag].items)),
  ]);
  const headers = ["Model", "Micro F1", "By words alone", "By codes alone", ...flags.map((flag) => content.flags[flag][0])];
  return table("How far the notation matters", headers, rows);
}
