// The page's data, unpacked. A run holds an item for each question that it was asked.

const stored = JSON.parse(byId("data").textContent);
const data = {};

function unpack(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function itemsOf(run, questions) {
  return run.question.map((number, at) => {
    const reply = data.replies[run.reply[at]];
    return {
      ...questions[number],
      key: `${run.origin}\n${questions[number].id}\n${questions[number].scene}`,
      run,
      at,
      reply,
      answer: run.answer[at] === null ? reply : data.replies[run.answer[at]],
      status: run.status[at],
      reasons: run.reasons[at].map(reason => data.reasons[reason]),
      drawings: run.drawings?.[at] ?? [],
      prompt: run.prompt?.[at],
      walk: run.walk?.[at],
    };
  });
}

async function loadData() {
  const [rest, replies] = await Promise.all([unpack(stored.rest), unpack(stored.replies)]);
  Object.assign(data, rest, { replies });
  data.reasons = rest.reasons.map(([metrics, name, text]) => ({ metrics, name, text }));
  const questions = rest.questions.map(([id, scene, tags, situation, question, choices, references]) => (
    { id, scene, types: tags.map(([, value]) => value), tags: tags.map(tag => tag.join(": ")), situation, question, choices, references }
  ));
  for (const run of data.sections.flatMap(section => section.runs)) {
    run.items = itemsOf(run, questions);
    run.picks = new Map(run.picks);
    run.byKey = new Map(run.items.map(item => [item.key, item]));
  }
}
