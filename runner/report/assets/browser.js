// The case browser. Texts are given once, in `texts`, and referred to by their place.
"use strict";

(() => {
  const MOST_LISTED = 300;
  const VERDICT_CLASSES = { right: "right", found: "right", wrong: "wrong", missed: "wrong", "no match": "wrong", "no label": "" };
  const { texts, cases } = JSON.parse(document.getElementById("case-content").textContent);
  const root = document.getElementById("cases");
  const [search, status, list, pane, bar] = ["input", "[role=status]", ".found", ".case", ".controls"].map((part) => root.querySelector(part));
  const TASKS = content.tasks.length > 1 ? [OVERALL, ...content.tasks] : content.tasks;
  let lowered;
  let preferredRow = content.rows.findIndex((row) => !row.baseline);

  const verdict = (text) => element("span", { className: VERDICT_CLASSES[text] ?? "near" }, text);
  const codeCells = ([code, title, judged]) => [element("span", {}, element("b", {}, texts[code]), ` ${texts[title]}`), verdict(texts[judged])];

  function matching(query) {
    lowered ??= texts.map((text) => text.toLowerCase());
    return query.split(/\s+/).filter(Boolean).reduce((left, word) => {
      const hits = lowered.map((text) => text.includes(word));
      const inCode = ([code, title]) => hits[code] || hits[title];
      const inAnswer = ({ steps, items, gold }) =>
        steps.some(([, text]) => hits[text]) || gold.some(inCode) || items.some(([, , codes]) => codes.some(inCode));
      return left.filter((each) => each.id.toLowerCase().includes(word) || each.task === word || each.answers.some(inAnswer));
    }, cases.filter((each) => [OVERALL, each.task].includes(taskAmong(TASKS))));
  }

  function showAnswer(answer) {
    const steps = answer.steps.map(([role, text]) =>
      element("details", { open: !["system", "user"].includes(texts[role]) }, element("summary", {}, capitalised(texts[role])), element("pre", {}, texts[text])),
    );
    const items = answer.items.flatMap(([said, method, codes]) =>
      (codes.length ? codes.map(codeCells) : [["", verdict("no match")]]).map(([code, judged], place) => [place ? "" : element("span", {}, texts[said], element("small", { className: "below" }, texts[method])), code, judged]),
    );
    return [
      element("p", { className: "note" }, `Micro F1 ${score(answer.f1)}; outcome: ${answer.outcome}`),
      ...steps,
      table("Items", ["As written, and how matched", "Code", "Against gold"], items, 2),
      table("Gold", ["Code", "In the answer"], answer.gold.map(codeCells)),
    ];
  }

  function showCase(each, button) {
    list.querySelector('[aria-pressed="true"]')?.setAttribute("aria-pressed", false);
    button.setAttribute("aria-pressed", true);
    const repeats = each.answers.some((answer) => answer.repeat);
    const name = (answer) => `${rowOf(answer).short}${repeats ? `, repeat ${answer.repeat + 1}` : ""} (${score(answer.f1)})`;
    const select = element("select", {}, ...each.answers.map((answer) => element("option", {}, name(answer))));
    const body = element("div");
    const showChosen = () => body.replaceChildren(...showAnswer(each.answers[select.selectedIndex]));
    select.selectedIndex = Math.max(0, each.answers.findIndex((answer) => answer.row === preferredRow));
    select.onchange = () => {
      preferredRow = each.answers[select.selectedIndex].row;
      showChosen();
    };
    showChosen();
    pane.replaceChildren(element("h3", {}, `${each.id}: ${each.task}`), element("div", { className: "controls" }, element("label", {}, "Model", select)), body);
  }

  function showList() {
    const found = matching(search.value.toLowerCase());
    status.textContent = `${count(found.length)} of ${count(cases.length)}${found.length > MOST_LISTED ? `; the first ${MOST_LISTED} are listed` : ""}`;
    const buttons = found.slice(0, MOST_LISTED).map((each) => {
      const button = toggle(each.id, false, () => showCase(each, button));
      button.append(element("small", {}, `${each.task}, best F1 ${score(Math.max(...each.answers.map((answer) => answer.f1)))}`));
      return button;
    });
    list.replaceChildren(...buttons);
    pane.replaceChildren();
    buttons[0]?.click();
  }

  function showTask() {
    bar.querySelector(".tabs")?.remove();
    bar.prepend(taskTabs(root, TASKS));
    showList();
  }

  search.addEventListener("input", showList);
  onTaskChange.push(showTask);
  showTask();
})();
