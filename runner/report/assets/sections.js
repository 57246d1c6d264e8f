// Sections, and what they all follow: the chosen task, the theme, the window's width, and printing.
"use strict";

const BOARDS = Object.keys(content.boards);
const redraws = [];
const onTaskChange = [];
let chosenTasks = [];  // The latest first, so that a section with no overall view keeps to the last task.
let printing = false;

const taskAmong = (tasks) => chosenTasks.find((task) => tasks.includes(task)) ?? tasks[0];

function taskTabs(root, tasks) {
  function choose(task) {
    const top = root.getBoundingClientRect().top;
    chosenTasks = [...new Set([task, ...chosenTasks])];
    onTaskChange.forEach((redraw) => redraw());
    window.scrollBy(0, root.getBoundingClientRect().top - top);  // The sections above have changed in height.
    root.querySelector('.tabs [aria-pressed="true"]').focus({ preventScroll: true });
  }
  const buttons = titled(tasks).map(([task, text]) => toggle(text, task === taskAmong(tasks), () => choose(task)));
  return tasks.length > 1 ? element("div", { className: "tabs" }, ...buttons) : "";
}

// `draw` fills a fresh copy of the section's view, for the chosen one of `tasks` or, in print, for each.
// It may make menus with `menu`, which returns what is chosen.
function section(id, tasks, draw) {
  const root = document.getElementById(id);
  const blank = root.querySelector(".view").cloneNode(true);
  const chosen = {};

  function drawView(view, task) {
    const bars = view.querySelectorAll(".controls");
    function menu(name, choices, { fallback, bar = 0 } = {}) {
      const values = choices.map(([value]) => value);
      const current = values.includes(chosen[name]) ? chosen[name] : fallback ?? values[0];
      const select = element("select", { name }, ...choices.map(([value, text]) => element("option", { selected: value === current }, text)));
      select.onchange = () => {
        chosen[name] = values[select.selectedIndex];
        redraw();
        root.querySelector(`select[name="${name}"]`).focus({ preventScroll: true });
      };
      bars[bar].append(element("label", {}, name, select));
      return current;
    }
    if (tasks) bars[0].append(taskTabs(root, tasks));
    draw({ view, redraw, menu, find: (selector) => view.querySelector(selector) }, task);
    fitTables(view);
  }

  function redraw() {
    const old = [...root.querySelectorAll(".view")];
    const shown = !tasks ? [null] : printing ? tasks : [taskAmong(tasks)];
    const views = shown.map(() => blank.cloneNode(true));
    const isOpen = old[0].querySelector("details")?.open;
    root.querySelectorAll(".chart").forEach((chart) => Plotly.purge(chart));
    old[0].before(...views);
    root.style.minHeight = `${root.offsetHeight}px`;  // Or the page would shrink, and scroll, meanwhile.
    old.forEach((view) => view.remove());
    views.forEach((view, place) => {
      view.querySelectorAll("details").forEach((details) => (details.open = isOpen));
      drawView(view, shown[place]);
    });
    root.style.minHeight = "";
  }

  redraws.push(redraw);
  if (tasks) onTaskChange.push(redraw);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
let chosenTheme = null;
let drawnWidth = 0;

function drawPage() {
  const theme = printing ? "light" : chosenTheme ?? (prefersDark.matches ? "dark" : "light");
  colours = THEMES[theme];
  document.documentElement.style.colorScheme = theme;
  document.documentElement.classList.toggle("printing", printing);
  Object.assign(document.getElementById("theme"), { hidden: false, textContent: theme === "dark" ? "Light" : "Dark" });
  drawnWidth = document.body.clientWidth;
  redraws.forEach((redraw) => redraw());
  fitTables(document.getElementById("provenance"));
}

// Chromium changes the medium back and forth between its two print events, so either sign is enough.
const printSigns = { event: false, medium: false };

function notePrinting(sign) {
  const now = Object.values(Object.assign(printSigns, sign)).includes(true);
  if (printing === now) return;
  printing = now;
  drawPage();
}

document.getElementById("theme").onclick = () => {
  chosenTheme = colours === THEMES.dark ? "light" : "dark";
  drawPage();
};
prefersDark.onchange = () => printing || drawPage();
matchMedia("print").onchange = (media) => notePrinting({ medium: media.matches });
window.addEventListener("beforeprint", () => notePrinting({ event: true }));
window.addEventListener("afterprint", () => notePrinting({ event: false }));
window.addEventListener("resize", () => printing || document.body.clientWidth === drawnWidth || drawPage());
document.addEventListener("DOMContentLoaded", drawPage);
