// Which items are listed, and in what order. A row is an item of run A, of run B, or of both.

// A row's name stands in the address. It is the item's id, unless A gives that id to another question.
function rowsOf({ a, b }) {
  const others = b?.items.filter(item => !a.byKey.has(item.key)) ?? [];
  const taken = new Set(others.length ? a.items.map(item => item.id) : []);
  return [
    ...a.items.map(item => ({ name: item.id, item, a: item, b: b?.byKey.get(item.key) })),
    ...others.map(item => ({ name: taken.has(item.id) ? `${item.id} in B` : item.id, item, b: item })),
  ];
}

// Each choice is a value for the address, its text and its test.
function showChoices({ measure, b }, rows) {
  const [right, wrong] = [isRight, isWrong].map(test => item => test(item, measure));
  const paired = [
    measure.grades && ["right-wrong", "A correct, B wrong", row => right(row.a) && wrong(row.b)],
    measure.grades && ["wrong-right", "A wrong, B correct", row => wrong(row.a) && right(row.b)],
    measure.judge && !measure.is_binary && ["better", "A better than B", row => advantage(row, measure) > 0],
    measure.judge && !measure.is_binary && ["worse", "B better than A", row => advantage(row, measure) < 0],
    measure.grades && ["both-right", "both correct", row => right(row.a) && right(row.b)],
    measure.grades && ["both-wrong", "both wrong", row => wrong(row.a) && wrong(row.b)],
    ["differ", "different answers", row => row.a && row.b && row.a.answer !== row.b.answer],
    ["both", "asked in both", row => row.a && row.b],
    ...(rows.every(row => row.a && row.b) ? [] : [
      ["only-a", "asked only in A", row => !row.b],
      ["only-b", "asked only in B", row => !row.a],
    ]),
  ];
  for (const row of rows) row.verdict = row.a && verdictOf(row.a, measure);
  const present = new Set([...rows.map(row => row.verdict), ...(measure.grades ? ["correct", "wrong"] : [])]);
  // Wrong is all that scored 0, also for want of an answer.
  const test = word => (word === "wrong" ? row => wrong(row.a) : row => row.verdict === word);
  const single = VERDICTS.filter(word => present.has(word)).map(word => [word === "correct" ? "right" : word, b ? `A ${word}` : word, test(word)]);
  return [...(b ? paired.filter(Boolean) : []), ...single];
}

function namedChoices(rows, namesOf) {
  const names = new Map(rows.map(row => [row, namesOf(row)]));
  return [...new Set([...names.values()].flat())].sort().map(name => [name, name, row => names.get(row).includes(name)]);
}

// The findings of A's diagnosis, and the bar or cell that is chosen.
function pickChoices({ a }, chosen) {
  return [...a.picks].filter(([name, [sentence]]) => sentence || name === chosen).map(([name, [, steps]]) => {
    let at = 0;
    const places = new Set(steps.map(step => (at += step)));
    return [name, name, row => places.has(row.a?.at)];
  });
}

function orderChoices({ measure, b }) {
  const negated = value => (value === null ? null : -value);
  const whose = b ? "A's " : "";
  return [
    ["", "as asked"],
    measure.judge && ["low", `${whose}lowest score first`, row => scoreOf(row.a, measure)],
    measure.judge && ["high", `${whose}highest score first`, row => negated(scoreOf(row.a, measure))],
    measure.judge && b && ["gain", "A most ahead first", row => negated(advantage(row, measure))],
    measure.judge && b && ["loss", "B most ahead first", row => advantage(row, measure)],
  ].filter(Boolean);
}

function sorted(rows, keyOf) {
  const keyed = rows.map(row => [keyOf(row) ?? Number.MAX_VALUE, row]);
  return keyed.sort((one, other) => one[0] - other[0]).map(([, row]) => row);
}

// Sets the form to the state, with each choice's count under the other filters, and gives the rows that pass
// and the choices that hold.
function filtered(view, state) {
  const rows = rowsOf(view);
  const choices = {
    among: pickChoices(view, state.among),
    show: showChoices(view, rows),
    reason: namedChoices(rows, row => [row.a, row.b].flatMap(item => (item ? reasonsOf(item, view.measure) : [])).map(reason => reason.name)),
    type: namedChoices(rows, row => row.item.tags),
  };
  const { found, pattern, isByWords } = searched(rows, state.q);
  const chosen = Object.fromEntries(Object.entries(choices).map(([name, own]) => [name, own.find(([value]) => value === state[name])]));
  const passing = but => Object.keys(chosen).reduce((left, name) => (name !== but && chosen[name] ? left.filter(chosen[name][2]) : left), found);
  for (const [name, own] of Object.entries(choices)) {
    const left = passing(name);
    const offered = own.map(([value, text, test]) => [value, `${text} (${counted(left.filter(test).length)})`]);
    offer(byId(name), [["", "all"], ...offered], chosen[name]?.[0] ?? "");
  }
  const orders = orderChoices(view);
  const [order, , keyOf] = orders.find(([value]) => value === state.order) ?? orders[0];
  offer(byId("order"), orders.map(choice => choice.slice(0, 2)), order);
  const held = { ...Object.fromEntries(Object.entries(chosen).map(([name, choice]) => [name, choice?.[0]])), order };
  return { held, rows, matches: keyOf ? sorted(passing(), keyOf) : passing(), pattern, isByWords };
}
