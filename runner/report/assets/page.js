// The page's data, and how its numbers are written. Text only ever enters the page as a text node.
"use strict";

const content = JSON.parse(document.getElementById("content").textContent);
const OVERALL = "overall";
const NOT_SCORED = "No case has been scored here yet.";

const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const score = (value) => (value == null ? "–" : value.toFixed(3));
const signed = (value, digits = 3) => (value < 0 ? "−" : value > 0 ? "+" : "") + Math.abs(value).toFixed(digits);
const count = (value) => value.toLocaleString("en-US");
const percent = (part, whole) => (whole ? `${((100 * part) / whole).toFixed(1)}%` : "–");
const interval = ([, low, high]) => (low == null ? "" : `${score(low)}–${score(high)}`);
const rowOf = (line) => content.rows[line.row];
const titled = (names) => names.map((name) => [name, capitalised(name.replaceAll("_", " "))]);
const rowChoices = (lines) => lines.map((line) => [line.row, rowOf(line).short]);
const bestBaseline = (lines) => lines.find((line) => rowOf(line).baseline);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function toggle(text, pressed, onclick) {
  const button = element("button", { type: "button", onclick }, text);
  button.setAttribute("aria-pressed", pressed);
  return button;
}
