// The parts above the list follow the chosen benchmark and metric.

// One item of an audit in its true and its changed scene: the first that both runs have, so that none is picked.
function fillExample(holder, section) {
  const [a, b] = ["a", "b"].map(side => section.runs.find(run => run.label === holder.dataset[side]));
  const other = b.items.find(item => item.drawings.length > 1 && a.byKey.has(item.key));
  if (!other) return holder.append(element("p", "This page lacks the changed scenes.", "note"));
  const [own, measure] = [a.byKey.get(other.key), section.measures[section.headline]];
  const side = (item, number, title = data.drawings[number][0]) => element("div", [
    drawPlan([title, ...data.drawings[number].slice(1)], data.rooms),
    referenceLine(item),
    element("small", ["Answer: ", element("b", excerpt(item.answer, null, 80)), " · ", verdictLabel(item, measure)]),
  ]);
  const sides = [side(own, own.drawings[0] ?? other.drawings[0], data.drawings[other.drawings[0]][0]), side(other, other.drawings[1])];
  holder.append(element("p", `${own.situation} ${own.question}`.trim()), element("div", sides, "scenes"));
}

function fillExamples() {
  for (const part of all("[data-benchmark]")) {
    const section = data.sections.find(one => one.title === part.dataset.benchmark);
    for (const holder of all(".example", part)) fillExample(holder, section);
  }
}

const shownSection = () => all("[data-benchmark]").find(part => !part.hidden);

// The charts are those of run A, if it has any.
function showCharts(a) {
  const every = all("[data-charts]", shownSection());
  const shown = every.find(charts => charts.dataset.charts === a.label) ?? every[0];
  for (const charts of every) charts.hidden = charts !== shown;
  for (const tab of all("[data-tab]", shownSection())) tab.ariaPressed = tab.dataset.tab === shown.dataset.charts;
  all("[data-goto=diagnosis]")[0].hidden = !shown;
}

function showSummary({ section, measure, a }) {
  for (const part of all("[data-benchmark]")) part.hidden = part.dataset.benchmark !== section.title;
  for (const part of all("[data-metric]")) part.hidden = part.dataset.metric !== measure.name;
  for (const cell of all("[data-column]")) cell.classList.toggle("current", cell.dataset.column === measure.name);
  showCharts(a);
}

function showChoicesMade({ section, measure, a, b }, state) {
  const named = names => names.map(name => [name, name]);
  offer(byId("benchmark"), named(data.sections.map(one => one.title)), section.title);
  offer(byId("metric"), named(Object.keys(section.measures)), measure.name);
  offer(byId("a"), named(section.runs.map(run => run.label)), a.label);
  offer(byId("b"), named(section.runs.length > 1 ? [...section.runs.map(run => run.label), NO_RUN] : []), b?.label ?? NO_RUN);
  if (byId("q").value !== (state.q ?? "")) byId("q").value = state.q ?? "";
  const judge = section.measures[measure.judge];
  const proxy = judge && judge !== measure ? `${measure.name} gives single items no score, so they are judged by ` : "Judged by ";
  byId("judged").replaceChildren(...(judge ? [proxy, element("b", judge.name), `. ${judge.meaning}`] : []));
}
