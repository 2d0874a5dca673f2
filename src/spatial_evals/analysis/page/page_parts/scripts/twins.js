// The two scenes of any pair of twins, side by side. A pair is its kind and its two ids.

function showPair(holder, section, run, ids) {
  const items = ids.map(id => run.items.find(item => item.id === id));
  const measure = section.measures.accuracy;
  if (!items.every(item => item.drawings.length)) return holder.replaceChildren(element("p", "This page lacks the twins' scenes.", "note"));
  const sides = items.map((item, at) => element("div", [
    drawPlan([at ? "Its twin" : "One scene", ...data.drawings[item.drawings[0]].slice(1)], data.rooms),
    referenceLine(item),
    element("small", ["Answer: ", element("b", excerpt(item.answer, null, 80)), " · ", verdictLabel(item, measure)]),
  ]));
  holder.replaceChildren(element("p", items[0].question), element("div", sides, "scenes"));
}

function startTwins(part) {
  const browser = part.querySelector(".twins");
  const [kinds, place, holder] = ["kind", "place", "pair"].map(name => browser.querySelector(`[data-part=${name}]`));
  const section = data.sections.find(one => one.runs.some(run => run.label === browser.dataset.run));
  const run = section.runs.find(one => one.label === browser.dataset.run);
  const pairs = JSON.parse(browser.dataset.pairs);
  let at = 0;
  const go = to => {
    const chosen = pairs.filter(([kind]) => !kinds.value || kind === kinds.value);
    if (!chosen.length) return;
    at = (to + chosen.length) % chosen.length;
    const [kind, ...ids] = chosen[at];
    place.textContent = `${counted(at + 1)} of ${counted(chosen.length)}: ${kind}`;
    showPair(holder, section, run, ids);
  };
  offer(kinds, [["", "all"], ...[...new Set(pairs.map(([kind]) => kind))].sort().map(kind => [kind, kind])], "");
  kinds.onchange = () => go(0);
  for (const button of all("[data-step]", browser)) button.onclick = () => go(at + Number(button.dataset.step));
  for (const cell of all("[data-kind]", part)) cell.onclick = () => { kinds.value = cell.dataset.kind; go(0); };
  go(0);
}
