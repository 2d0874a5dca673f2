// The item browser. All text from a model or a data set goes in through textContent, never as markup.

const PAGE_SIZE = 20;
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const details = unpack(data.details);
for (const result of data.results) {
  result.items = result.items.map(([number, answer, verdict]) => {
    const [id, scene, type, situation, question, references] = data.questions[number];
    return { id, scene, type, situation, question, references, answer, verdict };
  });
}
const view = { matches: [], page: 0, chosen: null };

async function unpack(base64) {
  const stream = new DecompressionStream("gzip");
  const writer = stream.writable.getWriter();
  writer.write(Uint8Array.from(atob(base64), letter => letter.charCodeAt(0)));
  writer.close();
  const [reader, decoder] = [stream.readable.getReader(), new TextDecoder()];
  let text = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) text += decoder.decode(part.value);
  return JSON.parse(text);
}

function element(name, text = "", className = "") {
  return Object.assign(document.createElement(name), { textContent: text, className });
}

const currentResult = () => data.results[byId("result").selectedIndex];
const verdictClass = item => (item.verdict === "right" || item.verdict === "wrong" ? item.verdict : "other");

function offer(select, values) {
  const before = select.value;
  select.replaceChildren(new Option("all", ""), ...[...new Set(values)].filter(Boolean).sort().map(value => new Option(value)));
  select.value = values.includes(before) ? before : "";
}

function chooseResult() {
  const { items, metric } = currentResult();
  offer(byId("verdict"), items.map(item => item.verdict));
  offer(byId("type"), items.map(item => item.type));
  byId("verdict-title").textContent = metric ? `verdict (${metric})` : "verdict";
  filter();
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const { items } = currentResult();
  view.matches = items.filter(item => {
    item.text ??= [item.id, item.scene, item.situation, item.question, item.answer, item.references].join(" ").toLowerCase();
    return ["verdict", "type"].every(key => [item[key], ""].includes(byId(key).value)) && words.every(word => item.text.includes(word));
  });
  byId("count").textContent = `${view.matches.length.toLocaleString("en")} of ${items.length.toLocaleString("en")} items`;
  view.page = 0;
  choose(view.matches[0]);
}

function showPage() {
  const pages = Math.max(1, Math.ceil(view.matches.length / PAGE_SIZE));
  byId("page").textContent = `page ${view.page + 1} of ${pages}`;
  byId("previous").disabled = view.page === 0;
  byId("next").disabled = view.page === pages - 1;
  byId("rows").replaceChildren(...view.matches.slice(view.page * PAGE_SIZE, (view.page + 1) * PAGE_SIZE).map(row));
}

function row(item) {
  const line = element("tr", "", item === view.chosen ? "chosen" : "");
  const question = element("td", item.question);
  question.append(element("small", [item.id, item.type].filter(Boolean).join(" · ")));
  line.append(question, element("td", item.answer), element("td", item.references), element("td", item.verdict, verdictClass(item)));
  line.tabIndex = 0;
  line.onclick = () => choose(item);
  line.onkeydown = event => event.key === "Enter" && choose(item);
  return line;
}

async function choose(item) {
  view.chosen = item;
  showPage();
  const result = byId("result").selectedIndex;
  const shared = await details;
  if (item !== view.chosen) return;
  const detail = item && shared.results[result][data.results[result].items.indexOf(item)];
  byId("detail").replaceChildren(...(item ? describe(item, detail, shared) : [element("p", "No item matches.")]));
  byId("detail").scrollTop = 0;
}

function describe(item, detail, shared) {
  const parts = [element("h2", `${item.id}: ${item.verdict}`, verdictClass(item)), element("small", detail.scores)];
  const add = (title, ...nodes) => parts.push(element("h3", title), ...nodes);
  if (item.question) add("Question", element("div", `${item.situation} ${item.question}`));
  if (item.references) add("Reference", element("div", item.references));
  const reply = element("pre", shared.replies[detail.reply]);
  add("Reply", reply);
  if (detail.pictures?.length) add("What the model saw", ...detail.pictures.map(picture));
  if (detail.drawings?.length) add("From above", ...detail.drawings.map(number => drawPlan(shared.drawings[number], shared.rooms)));
  const prompt = detail.prompt?.map(number => shared.paragraphs[number]).join("\n\n");
  add("Prompt", prompt ? element("pre", prompt) : element("div", "Not known: the predictions were made elsewhere or with other prompts, or the data is absent.", "note"));
  return parts;
}

function picture(number) {
  const source = data.pictures[number];
  if (!source) return element("div", "This picture is left out of the page; spatial-evals show gives it.", "note");
  return Object.assign(element("img"), { src: source, alt: "The picture in the prompt" });
}

function turn(step) {
  view.page += step;
  choose(view.matches[view.page * PAGE_SIZE]);
}

byId("result").replaceChildren(...data.results.map(result => new Option(result.label)));
byId("result").onchange = chooseResult;
byId("search").oninput = byId("verdict").onchange = byId("type").onchange = filter;
byId("filters").onsubmit = event => event.preventDefault();
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
chooseResult();
