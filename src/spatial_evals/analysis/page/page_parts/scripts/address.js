// All that the reader has chosen lives in the address, so that Back, reloading and links work.

const NO_RUN = "(none)";

const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = state => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;

// A step is what Back undoes. Each letter of a search, or each press of an arrow key, is none.
function writeAddress(state, isStep) {
  try {
    if (addressOf(state) !== (location.hash || "#")) history[isStep ? "pushState" : "replaceState"](null, "", addressOf(state));
  } catch {
    // Browsers refuse this in some frames, and when it comes too often. The page goes on without.
  }
}

// What an address names may be absent from this page. The first of its kind then stands in, and `settled` says so.
function resolved(state) {
  const section = data.sections.find(one => one.title === state.benchmark) ?? data.sections[0];
  const metric = Object.hasOwn(section.measures, state.metric ?? "") ? state.metric : section.headline;
  const choose = (runs, labels) => labels.map(label => runs.find(run => run.label === label)).find(Boolean) ?? runs[0];
  const [first, second] = stored.first[section.title];
  const a = choose(section.runs, [state.a, first]);
  const b = state.b === NO_RUN ? undefined : choose(section.runs.filter(run => run !== a), [state.b, second, first]);
  return { section, measure: section.measures[metric] ?? { name: "", judge: null }, a, b };
}

const CHOICES = { benchmark: "The benchmark", metric: "The metric", a: "Run A", b: "Run B", among: "The part of the diagnosis", show: "The filter", reason: "The reason", type: "The type", order: "The order" };

// The state without what does not hold, and a sentence on each such thing. Else it would come back unannounced.
function settled(state, { section, measure, a, b }, { held, rows, matches }) {
  const holding = { benchmark: section.title, metric: measure.name, a: a.label, b: b?.label ?? NO_RUN, ...held };
  const dropped = Object.keys(CHOICES).filter(name => state[name] && state[name] !== holding[name]);
  const notices = dropped.map(name => {
    const instead = name in held ? "so it is off" : `so the page shows “${holding[name]}”`;
    return `${CHOICES[name]} “${state[name]}” does not apply here, ${instead}.`;
  });
  const isOpen = row => row.name === state.item;
  if (state.item && !matches.some(isOpen)) {
    dropped.push("item");
    notices.push(rows.some(isOpen) ? `The item ${state.item} does not pass these filters.` : `These runs have no item ${state.item}.`);
  }
  return [Object.fromEntries(Object.entries(state).filter(([name]) => !dropped.includes(name))), notices];
}
