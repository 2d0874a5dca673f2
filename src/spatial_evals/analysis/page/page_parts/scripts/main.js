// What the reader does changes the state, and all that is shown follows from the state.

const FILTERS = ["q", "among", "show", "reason", "type"];
const now = { state: {}, view: null, listing: null, page: 1, lastAction: "" };

function show(wanted, isSameList = false) {
  if (!isSameList) {
    now.view = resolved(wanted);
    showSummary(now.view);
    showChoicesMade(now.view, wanted);
    now.listing = filtered(now.view, wanted);
  }
  const [state, notices] = settled(wanted, now.view, now.listing);
  now.state = state;
  Object.assign(byId("notice"), { textContent: notices.join(" "), hidden: !notices.length });
  const [sentence] = now.view.a.picks.get(state.among) ?? [];
  Object.assign(byId("finding"), { textContent: `${now.view.a.label} · ${sentence || state.among}`, hidden: !state.among });
  byId("clear").hidden = !FILTERS.some(name => state[name]);
  now.page = showList(now.view, now.listing, state);
}

// Repeats of a named action, such as typing, are one step for Back.
function change(changes, action = "") {
  const isSameList = Object.keys(changes).every(name => name === "item" || name === "page");
  show({ ...now.state, ...(isSameList ? {} : { item: "", page: "" }), ...changes }, isSameList);
  writeAddress(now.state, !action || action !== now.lastAction);
  now.lastAction = action;
}

const without = names => Object.fromEntries(names.map(name => [name, ""]));

// A link gives the whole state. It leads to the items if it chooses among them, and else to its benchmark.
function follow(link) {
  const state = Object.fromEntries(new URLSearchParams(link.hash.slice(1)));
  change({ ...without(Object.keys(now.state)), ...state });
  goTo(FILTERS.some(name => state[name]) ? byId("items") : shownSection());
}

function openItem(id, action) {
  change({ item: id, page: "" }, action);
  revealOpen();
}

function closeItem() {
  const id = now.state.item;
  change({ item: "", page: String(now.page) });
  rowLinks().find(link => link.dataset.item === id)?.focus();
}

// The keyboard goes on from the button at the top, so that Enter turns again and Tab reaches the first row.
function turn(step) {
  change({ item: "", page: String(now.page + step) });
  const button = all(`[data-turn="${step}"]`)[0];
  (button.disabled ? rowLinks()[0] : button).focus({ preventScroll: true });
  byId("list").scrollIntoView();
}

function goTo(part) {
  part.focus({ preventScroll: true });
  part.scrollIntoView();
}

// Choosing the other side's run exchanges the two.
function chooseRun(side, label) {
  const other = side === "a" ? "b" : "a";
  const kept = now.view[other]?.label === label ? now.view[side] ?? now.view.section.runs.find(run => run.label !== label) : now.view[other];
  change({ [side]: label, [other]: kept?.label ?? NO_RUN, item: now.state.item });
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape" && narrow.matches && now.state.item) return closeItem();
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches("a.row")) return;
  const { matches } = now.listing;
  const next = matches[matches.findIndex(row => row.name === event.target.dataset.item) + step];
  event.preventDefault();
  if (next) openItem(next.name, "arrows");
}

function onClick(event) {
  const target = event.target.closest("a, button");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { item, turn: step, goto, choose, tab } = target.dataset;
  if (target.matches("a[href^='#']")) event.preventDefault();
  if (item !== undefined) narrow.matches && item === now.state.item ? closeItem() : openItem(item);
  else if (step) turn(Number(step));
  else if (goto) goTo(byId(goto) ?? shownSection().querySelector(`.${goto}`));
  else if (tab) chooseRun("a", tab);
  else if (choose) change({ metric: choose, item: now.state.item });
  else if (target.matches(".close")) closeItem();
  else if (target.matches("#clear")) change(without(FILTERS));
  else if (target.matches("a[href^='#']")) follow(target);
}

function followAddress() {
  now.lastAction = "";
  show(readAddress());
  if (!byId("notice").hidden) byId("items").scrollIntoView();
}

function start() {
  fillExamples();
  all(".skills").forEach(startTwins);
  followAddress();
  if ([...FILTERS, "order", "page", "item"].some(name => now.state[name])) byId("items").scrollIntoView();
  if (now.state.item) revealOpen();
  addEventListener("popstate", followAddress);
  narrow.addEventListener("change", () => show(now.state, true));
  document.addEventListener("click", onClick);
  byId("list").addEventListener("keydown", onKey);
  byId("filters").onsubmit = event => event.preventDefault();
  byId("q").oninput = event => change({ q: event.target.value }, "typing");
  byId("metric").onchange = event => change({ metric: event.target.value, item: now.state.item });
  byId("benchmark").onchange = event => change({ ...without(Object.keys(now.state)), benchmark: event.target.value });
  for (const side of ["a", "b"]) byId(side).onchange = event => chooseRun(side, event.target.value);
  for (const name of ["among", "show", "reason", "type", "order"]) byId(name).onchange = event => change({ [name]: event.target.value });
  prepareSearch(data.sections.flatMap(section => section.runs).flatMap(run => run.items));
  document.body.classList.add("ready");
}

loadData().then(start, error => (byId("count").textContent = `This browser cannot unpack the items: ${error.message}`));
