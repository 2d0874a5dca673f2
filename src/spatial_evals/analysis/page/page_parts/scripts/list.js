// One page of the list, and the place of the open item: beside the list or, in a narrow window, under its row.

const PAGE_SIZE = 20;
const [detail, detailHome] = [byId("detail"), byId("detail").parentElement];

// An answer and how much of it to list. JSON says little in a row, and its decimals less.
const brief = answer => (/^[[{]/.test(answer) ? [answer.replace(/(\.\d\d)\d+/g, "$1"), 44] : [answer, 90]);

const referenceLine = (item, pattern) => item.references && element("small", ["Reference: ", element("b", excerpt(item.references, pattern, 80))]);

function runCell(item, run, view, pattern, hasOwnReference) {
  if (!item) return element("div", [sideOf(run, view), element("span", "not asked", "plain")], "cell");
  const [text, length] = pattern?.test(item.reply) && !pattern.test(item.answer) ? [item.reply, 90] : brief(item.answer);
  const reasons = reasonsOf(item, view.measure).map(reason => reason.name);
  const verdict = element("small", [verdictLabel(item, view.measure), ...reasons.map(name => ` · ${name}`)]);
  return element("div", [sideOf(run, view), ...excerpt(text, pattern, length), verdict, hasOwnReference && referenceLine(item, pattern)], "cell");
}

function rowEntry(row, view, pattern, state) {
  const { item } = row;
  const differ = referencesDiffer([row.a, row.b]);
  const text = pattern?.test(item.situation) && !pattern.test(item.question) ? item.situation : item.question;
  const question = element("div", [
    ...excerpt(text || item.id, pattern, 160),
    !differ && referenceLine(item, pattern),
    element("small", [item.question && item.id, ...item.types].filter(Boolean).join(" · ")),
  ]);
  const link = element("a", [question, runCell(row.a, view.a, view, pattern, differ), view.b && runCell(row.b, view.b, view, pattern, differ)], "row");
  link.href = addressOf({ ...state, item: row.name });
  link.dataset.item = row.name;
  return element("li", link);
}

const rowLinks = () => all("a.row", byId("rows"));
const openLink = () => rowLinks().find(link => link.hasAttribute("aria-current"));

// Scrolls each reply to its first hit, and the open item to the first of all.
function revealHits() {
  const below = (mark, box) => mark.getBoundingClientRect().top - box.getBoundingClientRect().top;
  detail.scrollTop = 0;
  for (const text of all("pre:has(mark)", detail)) text.scrollTop = below(text.querySelector("mark"), text) - 40;
  const first = detail.querySelector("mark");
  if (first && below(first, detail) > innerHeight / 2) detail.scrollTop = below(first, detail) - innerHeight / 4;
}

function showList(view, { rows, matches, pattern, isByWords }, state) {
  const pages = Math.max(1, Math.ceil(matches.length / PAGE_SIZE));
  const place = matches.findIndex(row => row.name === state.item);
  const page = place >= 0 ? Math.floor(place / PAGE_SIZE) + 1 : Math.min(pages, Math.max(1, parseInt(state.page) || 1));
  const shown = matches.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  byId("count").textContent = `${counted(matches.length)} of ${counted(rows.length)} items${isByWords ? " have these words, but none as a phrase" : ""}`;
  for (const label of all(".page")) label.textContent = `page ${counted(page)} of ${counted(pages)}`;
  for (const button of all("[data-turn]")) button.disabled = page === (button.dataset.turn < 0 ? 1 : pages);
  const heads = [view.a, view.b].filter(Boolean).map(run => element("div", [sideOf(run, view), run.label]));
  byId("heads").replaceChildren(element("div", "question"), ...heads);

  const hadFocus = byId("rows").contains(document.activeElement);
  const focused = document.activeElement.closest("li")?.firstChild.dataset?.item;
  detailHome.append(detail);
  byId("rows").replaceChildren(...shown.map(row => rowEntry(row, view, pattern, state)));
  const open = matches[place] ?? (narrow.matches ? null : shown[0]);
  rowLinks()[shown.indexOf(open)]?.setAttribute("aria-current", "true");
  detail.replaceChildren(...(open ? describe(open, view, pattern) : [element("p", "No item matches.")]));
  if (open && narrow.matches) openLink().after(detail);
  revealHits();
  if (hadFocus) (rowLinks().find(link => link.dataset.item === focused) ?? openLink())?.focus({ preventScroll: true });
  return page;
}

function revealOpen() {
  openLink()?.focus({ preventScroll: true });
  openLink()?.scrollIntoView({ block: narrow.matches ? "start" : "nearest" });
}
