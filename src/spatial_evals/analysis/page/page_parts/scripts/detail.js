// The open item: its question, every run's reply with the reasons for its score, and its scenes.

const sideOf = (run, view) => view.b && [view.a, view.b].includes(run) && element("span", run === view.a ? "A" : "B", "side");
const hasOwnReferences = (item, view) => referencesDiffer(view.section.runs.map(run => run.byKey.get(item.key)));

function picture(number) {
  const source = stored.pictures[number];
  if (!source) return element("p", "This picture is left out of the page; spatial-evals show gives it.", "note");
  return Object.assign(element("img"), { src: source, alt: "A picture in the prompt" });
}

function folding(title, parts, open = false) {
  return Object.assign(element("details", [element("summary", title), ...parts]), { open });
}

function promptParts(item, isOpen) {
  if (!item.prompt) {
    const cause = item.run.external ? "these predictions were made elsewhere" : "see what this page lacks, above the scores";
    return [element("small", `The prompt is not known: ${cause}.`)];
  }
  const [paragraphs, pictures] = item.prompt;
  const text = paragraphs.map(number => data.paragraphs[number]).join("\n\n");
  return [pictures.length && folding("What the model saw", item.walk ? walkParts(item, pictures) : pictures.map(picture), isOpen), folding("Prompt", [element("pre", text)])];
}

function scoreLine(item, { measures }) {
  const scores = Object.entries(item.run.scores).filter(([, column]) => column[item.at] !== null);
  return element("small", scores.map(([name, column]) => (
    Object.assign(element("span", [`${name} `, element("b", figure(column[item.at])), " "]), { title: measures[name]?.meaning ?? "" })
  )));
}

function replyBlock(run, shown, view, pattern) {
  const item = run.byKey.get(shown.key);
  const name = [sideOf(run, view), element("b", run.label)];
  if (!item) return element("div", [...name, element("span", "not asked", "verdict plain")], "reply");
  return element("div", [
    ...name,
    verdictLabel(item, view.measure),
    item.question && item.question !== shown.question && element("p", ["It was asked: ", item.question]),
    item.references && hasOwnReferences(shown, view) && element("p", ["Its reference: ", element("b", highlighted(item.references, pattern))]),
    item.reply && element("pre", highlighted(item.reply, pattern)),
    item.answer !== item.reply && item.answer[0] !== "{" && element("p", ["Read as: ", element("b", highlighted(item.answer, pattern))]),
    ...explanations(item, view.measure).map(text => element("p", text, "reason")),
    scoreLine(item, view.section),
    ...promptParts(item, run === view.a || run === view.b),
  ], "reply");
}

// Each distinct drawing of these items. A run with a control has two: the true scene, then the one it was shown.
function scenesOf(items, view) {
  const found = new Map();
  for (const item of items.filter(Boolean)) {
    for (const [at, number] of item.drawings.entries()) {
      const [title, room, outlines, ...rest] = data.drawings[number];
      const isRunsOwn = at > 0 || outlines.some(isGuess) || lacksBoxes(data.drawings[number]);
      if (!isRunsOwn && item.drawings.length > 1 && [...found.values()].some(other => other.drawing[0] === room)) continue;
      const key = JSON.stringify([room, outlines, ...rest]);
      if (!found.has(key)) found.set(key, { title, sides: [], drawing: [room, outlines, ...rest] });
      if (isRunsOwn && view.b) found.get(key).sides.push(item.run === view.a ? "A" : "B");
    }
  }
  const plans = [...found.values()].map(({ title, sides, drawing }) => drawPlan([sides.length ? `${sides.join(" and ")}: ${title}` : title, ...drawing], data.rooms));
  return plans.length ? element("div", plans, "scenes") : null;
}

function describe(row, view, pattern) {
  const { item } = row;
  const runs = new Set([view.a, view.b, ...view.section.runs].filter(Boolean));
  const replies = [...runs].map(run => replyBlock(run, item, view, pattern));
  const scenes = scenesOf([row.a, row.b], view); // first where they hold an answer or a change, else last
  return [
    element("h2", item.id),
    element("small", [item.scene !== item.id && item.scene, ...item.types].filter(Boolean).join(" · ")),
    !item.run.has_data && element("p", "This page was made without the data, so it lacks the question and its references.", "flag"),
    item.situation && element("p", highlighted(item.situation, pattern)),
    item.question && element("p", element("b", highlighted(item.question, pattern))),
    item.choices && element("p", highlighted(item.choices, pattern)),
    item.references && !hasOwnReferences(item, view) && element("p", ["Reference: ", element("b", highlighted(item.references, pattern))]),
    ...(scenes?.querySelector(".plan + .plan, .predicted, .outside, .no-boxes") ? [scenes, ...replies] : [...replies, scenes]),
    Object.assign(element("button", "Close", "close"), { type: "button" }),
  ].filter(Boolean);
}
