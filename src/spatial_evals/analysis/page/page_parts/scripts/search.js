// Search, in the question, the references and the whole replies of the runs A and B.

const folded = text => text.toLowerCase().replace(/\s{2,}|[^\S ]/g, " ");

// Phrases in quotes, and the words outside them.
function termsOf(query) {
  const parts = [...folded(query).matchAll(/["“”]([^"“”]*)["“”]?|[^\s"“”]+/g)];
  return parts.map(part => (part[1] ?? part[0]).trim()).filter(Boolean);
}

// Line breaks part the fields, so that no phrase runs from one into the next.
function searchText(item) {
  const { id, scene, situation, question, choices, references, reply, answer } = item;
  return (item.text ??= [id, scene, situation, question, choices, references, reply, answer === reply ? "" : answer].map(folded).join("\n"));
}

// What is typed is one phrase. Only if no row has it, or it has quotes, is each term looked for by itself.
function searched(rows, query = "") {
  const having = terms => rows.filter(row => terms.every(term => [row.a, row.b].some(item => item && searchText(item).includes(term))));
  const [terms, hasQuotes] = [termsOf(query), /["“”]/.test(query)];
  if (terms.length < 2 || hasQuotes) return { found: having(terms), pattern: patternOf(terms), isByWords: false };
  const phrase = [terms.join(" ")];
  const exact = having(phrase);
  const found = exact.length ? exact : having(terms);
  return { found, pattern: patternOf(exact.length ? phrase : terms), isByWords: found.length > exact.length };
}

// Folding megabytes of replies takes a moment, so it is done before the first search, a little at a time.
function prepareSearch(items, start = 0) {
  items.slice(start, start + 300).forEach(searchText);
  if (start < items.length) setTimeout(prepareSearch, 0, items, start + 300);
}

function patternOf(terms) {
  const literal = term => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll(" ", "\\s+");
  return terms.length ? new RegExp(`(${terms.map(literal).join("|")})`, "i") : null;
}

function highlighted(text, pattern) {
  const parts = pattern ? text.split(pattern, 400) : [];
  if (parts.length < 2) return [text];
  return [...parts.map((part, at) => (at % 2 ? element("mark", part) : part)), text.slice(parts.join("").length)];
}

// The start of a text or, where the search has found something further on, the words around that.
function excerpt(text, pattern, length) {
  const found = pattern ? text.search(pattern) : -1;
  const start = found > length - 20 ? found - 30 : 0;
  return highlighted(`${start ? "…" : ""}${text.slice(start, start + length)}${start + length < text.length ? "…" : ""}`, pattern);
}
