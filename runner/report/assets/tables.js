// Tables, which never scroll sideways: one that is too wide becomes a block of labelled figures for each row.
"use strict";

const withInterval = (estimate) => element("span", {}, score(estimate[0]), element("small", {}, interval(estimate)));

// The first `textColumns` hold words, and the rest numbers.
function table(caption, headers, rows, textColumns = 1) {
  const line = (tag, cells) =>
    element("tr", {}, ...cells.map((cell, place) => element(tag, { className: place < textColumns ? "name" : "" }, cell)));
  const body = element("tbody", {}, ...rows.map((cells) => line("td", cells)));
  const parts = [element("thead", {}, line("th", headers)), body];
  if (caption) parts.unshift(element("caption", {}, caption));
  return element("div", { className: "table" }, element("table", {}, ...parts));
}

function fitTables(root) {
  const holders = [...root.querySelectorAll(".table")];
  const tooWide = (holder) => holder.scrollWidth > holder.clientWidth;
  holders.forEach((holder) => holder.classList.remove("tight", "stacked"));
  holders.filter(tooWide).forEach((holder) => holder.classList.add("tight"));
  for (const holder of holders.filter(tooWide)) {
    const headers = [...holder.querySelectorAll("thead th")].map((cell) => cell.textContent);
    for (const row of holder.querySelectorAll("tbody tr")) {
      [...row.cells].forEach((cell, place) => (cell.dataset.label = headers[place]));
    }
    holder.classList.add("stacked");
  }
}

document.addEventListener("toggle", (event) => fitTables(event.target), true);
