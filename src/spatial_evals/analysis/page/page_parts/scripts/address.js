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

// What an address names may be absent from this page. The first of its kind then stands in, under its own name.
function resolved(state) {
  const section = data.sections.find(one => one.title === state.benchmark) ?? data.sections[0];
  const metric = Object.hasOwn(section.measures, state.metric ?? "") ? state.metric : section.headline;
  const choose = (runs, labels) => labels.map(label => runs.find(run => run.label === label)).find(Boolean) ?? runs[0];
  const [first, second] = stored.first[section.title];
  const a = choose(section.runs, [state.a, first]);
  const b = state.b === NO_RUN ? undefined : choose(section.runs.filter(run => run !== a), [state.b, second, first]);
  return { section, measure: section.measures[metric] ?? { name: "", judge: null }, a, b };
}
