// A chart on the page, under its title and size, and the same chart as a slide to save.
// `chart` takes a frame, {width, height, narrow, saved}, and gives a Plotly layout with its `traces`.
// On the page a frame has no height, and the chart chooses one.
"use strict";

const SLIDE = { height: 540, shape: 16 / 9, pad: 32, top: 92, bottom: 40, line: 19, scale: 2 };

function nothing(holder, reason) {
  holder.replaceChildren(element("p", { className: "empty" }, reason));
}

function figure(holder, board, subject, chart) {
  const about = {
    title: `${board === OVERALL ? "All tasks" : capitalised(board)}: ${subject}`,
    size: [content.sizes[board], ...content.scoring[board]].join("; "),
    incomplete: content.incomplete.includes(board),
  };
  const button = (format) => {
    const name = `Save as ${format.toUpperCase()}`;
    return element("button", { type: "button", title: name, ariaLabel: name, onclick: () => save(about, chart, format) }, format.toUpperCase());
  };
  const mark = about.incomplete ? element("span", { className: "flag" }, "incomplete") : "";
  const words = element("div", {}, element("b", {}, about.title), " ", mark, element("small", {}, about.size));
  const drawing = element("div", { className: "chart" });
  holder.append(element("figcaption", {}, words, element("div", { className: "save" }, "Save", button("png"), button("svg"))), drawing);
  const { data, layout, key } = built(chart, { width: drawing.clientWidth, narrow: drawing.clientWidth < 600, saved: false });
  if (key) holder.append(element("p", { className: "note" }, key));
  drawing.style.height = `${layout.height}px`;
  Plotly.newPlot(drawing, data, layout, { displayModeBar: false });
}

function built(chart, frame) {
  const { traces, key, lines = 0, ...own } = chart(frame);
  const font = { family: FONT, color: colours.ink };
  const legend = { orientation: "h", xref: "container", yref: "container", x: 0, y: 1, yanchor: "top", font: { size: 12 }, traceorder: "normal", itemclick: false, itemdoubleclick: false };
  const shared = { width: frame.width, font, legend, paper_bgcolor: colours.paper, plot_bgcolor: colours.paper, hovermode: "closest", dragmode: false, hoverlabel: { bgcolor: colours.paper, font } };
  return { data: traces, layout: { ...shared, ...own }, key, lines };
}

// A slide is light whatever the page's theme. It grows, keeping its shape, if its lines would not fit.
function slide(about, chart) {
  const { pad, top, bottom } = SLIDE;
  const within = (height) => built(chart, { width: Math.round(height * SLIDE.shape) - 2 * pad, height: height - top - bottom, narrow: false, saved: true });
  const usual = within(SLIDE.height);
  const needed = usual.lines * SLIDE.line + usual.layout.margin.t + usual.layout.margin.b + top + bottom;
  const height = Math.max(SLIDE.height, 9 * Math.ceil(needed / 9));
  const width = Math.round(height * SLIDE.shape);
  const { data, layout, key } = within(height);
  const margin = { l: layout.margin.l + pad, r: layout.margin.r + pad, t: layout.margin.t + top, b: layout.margin.b + bottom, autoexpand: false };
  const room = width - 2 * pad;
  const text = (words, y, size, color, { right = false, most = room } = {}) => {
    const font = { color, size: Math.min(size, (0.97 * size * most) / textWidth(words, size)) };
    const place = { xref: "paper", yref: "paper", x: 0, y: 1, xanchor: right ? "right" : "left", yanchor: "middle" };
    return label(plain(words), { ...place, xshift: (right ? width - pad : pad) - margin.l, yshift: margin.t - y, font });
  };
  const marks = about.incomplete ? [{ ...text("Incomplete", 38, 15, "#7a4d00", { right: true }), bgcolor: "#fdf0d9", borderpad: 5 }] : [];
  const annotations = [
    ...(layout.annotations ?? []),
    ...marks,
    text(about.title, 38, 23, colours.ink, { most: room - 110 * marks.length }),
    text(`${content.data}: ${about.size}`, 66, 14, colours.soft),
    text([key, `CliBench tasks, clibench-eval ${content.source}.`, content.notice].filter(Boolean).join(" "), height - 20, 10.5, colours.soft),
  ];
  const legend = layout.legend.yref === "container" ? { ...layout.legend, x: (pad - 6) / width, y: 1 - top / height } : layout.legend;
  return { data, layout: { ...layout, width, height, margin, annotations, legend } };
}

function save(about, chart, format) {
  const onPage = colours;
  colours = THEMES.light;
  const picture = slide(about, chart);
  colours = onPage;
  const { width, height } = picture.layout;
  const filename = `${content.data} ${about.title}`.toLowerCase().replaceAll(/[^\p{L}\p{N}]+/gu, "-").slice(0, 100);
  Plotly.downloadImage(picture, { format, filename, width, height, scale: format === "png" ? SLIDE.scale : 1 });
}
