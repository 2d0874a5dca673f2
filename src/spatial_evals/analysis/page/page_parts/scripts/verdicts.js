// What an item scores under the chosen metric, and why.

const STATUSES = {
  unparsed: ["unparsed", "No answer of the form that this benchmark takes could be read in the reply. It counts as wrong."],
  truncated: ["cut off", "The reply was cut off before its answer, and counts as wrong. Allow the model more tokens."],
  failed: ["failed", "The call to the model failed, was refused or gave no text. It counts as wrong, whatever the model knows."],
  missing: ["missing", "The predictions have nothing for this item. It counts as wrong."],
};
const VERDICTS = ["correct", "partly correct", "wrong", "scored", "not counted", "answered", ...Object.values(STATUSES).map(([word]) => word)];

const scoreOf = (item, measure) => item?.run.scores[measure.judge]?.[item.at] ?? null;
const isRight = (item, measure) => scoreOf(item, measure) >= 100;
const isWrong = (item, measure) => scoreOf(item, measure) === 0;
const figure = score => String(Number(score.toFixed(Math.abs(score) < 10 ? 2 : 1)));

function verdictOf(item, measure) {
  if (item.status !== "ok") return STATUSES[item.status][0];
  const score = scoreOf(item, measure);
  if (score === null) return measure.judge ? "not counted" : "answered";
  if (!measure.grades) return "scored";
  return score >= 100 ? "correct" : score > 0 ? "partly correct" : "wrong";
}

function verdictLabel(item, measure) {
  const verdict = verdictOf(item, measure);
  const isGraded = verdict === "scored" || verdict === "partly correct";
  const text = isGraded ? `scores ${figure(scoreOf(item, measure))}` : verdict;
  const tone = verdict === "correct" || verdict === "wrong" ? verdict : item.status === "ok" ? "plain" : "other";
  return element("span", text, `verdict ${tone}`);
}

// A control such as mirrored has references of its own.
const referencesDiffer = items => new Set(items.map(item => item?.references).filter(Boolean)).size > 1;

const reasonsOf = (item, measure) => item.reasons.filter(reason => reason.metrics.includes(measure.judge));

function explanations(item, measure) {
  if (item.status !== "ok") return [STATUSES[item.status][1]];
  if (verdictOf(item, measure) === "not counted") return [`This item has no score of its own on ${measure.judge}.`];
  return reasonsOf(item, measure).map(({ name, text }) => `${name[0].toUpperCase()}${name.slice(1)}. ${text}`);
}

// By how much A does better than B, or null where either has no score.
function advantage(row, measure) {
  const [a, b] = [scoreOf(row.a, measure), scoreOf(row.b, measure)];
  return a === null || b === null ? null : measure.higher_is_better ? a - b : b - a;
}
