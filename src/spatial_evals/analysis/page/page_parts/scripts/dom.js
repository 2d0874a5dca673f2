// Building blocks. All text from a model or a data set goes in as text, never as markup.

const byId = id => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const counted = number => number.toLocaleString("en");
const narrow = matchMedia("(max-width: 900px)");

// The content is a text, or a list of texts and nodes in which empty entries are dropped.
function element(name, content = "", className = "") {
  const node = document.createElement(name);
  node.append(...[content].flat().filter(Boolean));
  if (className) node.className = className;
  return node;
}

// Choices are pairs of a value and its text. A select with nothing to choose is hidden.
function offer(select, choices, value) {
  const before = [...select.options].map(option => [option.value, option.text]);
  if (JSON.stringify(before) !== JSON.stringify(choices)) select.replaceChildren(...choices.map(([own, text]) => new Option(text, own)));
  select.value = value;
  select.closest("label").hidden = choices.length < 2;
}
