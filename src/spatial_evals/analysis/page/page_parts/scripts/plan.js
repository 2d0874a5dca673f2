// A scene from above, with +x to the right and +y up. An outline is [kind, x, y, width, depth, label, yaw, hasTick].

const LABEL_PIXELS = 11;
const PLAN_KEYS = { target: "target", moved: "the moved object", true: "true", unseen: "true, out of view", predicted: "predicted", outside: "predicted, through a wall" };
const isGuess = ([kind]) => kind === "predicted" || kind === "outside";
const lacksBoxes = ([, , , , , isEmpty]) => isEmpty;

function shape(name, attributes, text) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  if (text !== undefined) node.textContent = text;
  return node;
}

function extent([, x, y, width, depth, , yaw]) {
  const [cos, sin] = [Math.cos, Math.sin].map(of => Math.abs(of(((yaw ?? 0) * Math.PI) / 180)));
  const [across, along] = [(cos * width + sin * depth) / 2, (sin * width + cos * depth) / 2];
  return [x - across, y - along, x + across, y + along];
}

const around = boxes => [Math.min, Math.min, Math.max, Math.max].map((most, side) => most(...boxes.map(box => box[side])));
const holds = (outer, inner) => inner[0] >= outer[0] && inner[1] >= outer[1] && inner[2] <= outer[2] && inner[3] <= outer[3];
const grown = (box, by) => [box[0] - by, box[1] - by, box[2] + by, box[3] + by];
const span = box => Math.max(box[2] - box[0], box[3] - box[1], 1);

// The room and the guesses near it. A wild one must not shrink the room to a dot, so it is only counted.
function framed(outlines, viewer) {
  const known = outlines.filter(outline => !isGuess(outline)).map(extent);
  if (viewer) known.push([viewer[0], viewer[1], viewer[0], viewer[1]]);
  const guesses = outlines.filter(isGuess).map(extent);
  const room = around(known.length ? known : [[0, 0, 0, 0], ...guesses]);
  const near = guesses.filter(box => holds(grown(room, span(room) / 2), box));
  const frame = around([room, ...near]);
  return { frame: grown(frame, span(frame) / 16), beyond: guesses.length - near.length };
}

function outlineShape([kind, x, y, width, depth, label, yaw, hasTick], unit) {
  const group = shape("g", { class: kind, transform: `translate(${x} ${-y}) rotate(${-(yaw ?? 0)})` });
  group.append(shape("rect", { x: -width / 2, y: -depth / 2, width: width || 0.02, height: depth || 0.02 }), shape("title", {}, label));
  if (kind === "moved") group.append(shape("circle", { r: Math.hypot(width, depth) / 2 + unit * 0.6 }));
  if (hasTick) group.append(shape("line", { y1: -depth / 2, y2: -depth / 2 - unit * 0.6 }));
  return group;
}

// A label that finds no room is left out; its outline still names it on hover.
function labelShapes(outlines, unit, frame, taken) {
  const urgency = ([kind, , , width, depth]) => ({ target: 3e3, moved: 3e3, true: 2e3, object: 0 }[kind] ?? 1e3) + width * depth;
  const named = outlines.filter(([kind, , , , , label]) => label && !["wall", "floor", "unseen"].includes(kind));
  const placed = [];
  return named.sort((one, other) => urgency(other) - urgency(one)).flatMap(([kind, x, y, , , label]) => {
    const text = label.replace(/^#\d+ /, "");
    const half = text.length * unit * 0.31;
    const isRepeat = placed.some(other => other.text === text && Math.hypot(other.x - x, other.y - y) < 1.5 * unit);
    if (isRepeat || !holds(frame, [x, y, x, y])) return [];
    const middle = Math.min(Math.max(x, frame[0] + half), frame[2] - half);
    const places = [0, -1.25, 1.25].map(step => [middle - half, y + (step - 0.6) * unit, middle + half, y + (step + 0.6) * unit]);
    const apart = (one, other) => one[0] > other[2] || other[0] > one[2] || one[1] > other[3] || other[1] > one[3];
    const place = places.find(box => holds(grown(frame, 1e-6), box) && taken.every(other => apart(box, other)));
    if (!place) return [];
    taken.push(place);
    placed.push({ text, x, y });
    return [shape("text", { x: middle, y: -(place[1] + place[3]) / 2, "font-size": unit, class: `${kind}-label` }, text)];
  });
}

function viewerShape([x, y, heading, view], unit, reach) {
  const group = shape("g", { class: view ? "camera" : "viewer", transform: `translate(${x} ${-y}) rotate(${-heading})` });
  if (view) {
    const [ahead, aside] = [Math.cos, Math.sin].map(of => reach * of((view * Math.PI) / 360));
    group.append(shape("path", { class: "sight", d: `M${ahead} ${aside} L0 0 L${ahead} ${-aside}` }));
  }
  group.append(shape("path", { d: "M1.4 0 L-0.7 0.8 L-0.2 0 L-0.7 -0.8 Z", transform: `scale(${unit})` }));
  return group;
}

function scaleShape(left, y, unit, widest) {
  const metres = [100, 50, 20, 10, 5, 2, 1, 0.5, 0.2].find(length => length <= widest) ?? 0.1;
  const group = shape("g", { class: "scale" });
  group.append(
    shape("path", { d: `M${left} ${y - unit / 3} V${y} H${left + metres} V${y - unit / 3}` }),
    shape("text", { x: left + metres + unit / 2, y: y - unit / 5, "font-size": unit }, `${metres} m`),
  );
  return group;
}

// Text keeps its size at any width, so the drawing is made for the pixels that it gets.
function planShapes(outlines, viewer, frame, pixels) {
  const [width, depth] = [frame[2] - frame[0], frame[3] - frame[1]];
  const metre = Math.min(pixels / width, Math.min(440, pixels * 1.4) / depth);
  const unit = LABEL_PIXELS / metre;
  const size = { width: Math.floor(width * metre), height: Math.floor((depth + 1.6 * unit) * metre) };
  const svg = shape("svg", { viewBox: `${frame[0]} ${-frame[3]} ${width} ${depth + 1.6 * unit}`, ...size, role: "img", "aria-label": "The scene from above" });
  const taken = viewer ? [grown([viewer[0], viewer[1], viewer[0], viewer[1]], unit * 0.7)] : [];
  for (const [kind, x, y] of outlines) if (kind === "moved") taken.push(grown([x, y, x, y], unit * 0.6));
  svg.append(...outlines.map(outline => outlineShape(outline, unit)), ...labelShapes(outlines, unit, frame, taken));
  if (viewer) svg.append(viewerShape(viewer, unit, span(frame) * 1.5));
  svg.append(scaleShape(frame[0] + unit / 2, -frame[1] + unit, unit, width / 3));
  return svg;
}

function drawPlan([title, room, own, viewer, note, isEmpty], rooms) {
  const outlines = [...rooms[room], ...own];
  const { frame, beyond } = framed(outlines, viewer);
  const [figure, canvas, key] = [element("figure", "", "plan"), element("div"), element("small", "", "legend")];
  for (const kind of new Set(own.map(([kind]) => kind))) if (PLAN_KEYS[kind]) key.append(element("span", PLAN_KEYS[kind], `key-${kind}`), " ");
  if (viewer) key.append(element("span", viewer[3] ? "camera" : "viewer", "key-viewer"), " ");
  if (own.some(outline => outline[7])) key.append("A tick marks a front.");
  const far = beyond ? `Predicted boxes that reach beyond this drawing: ${beyond}.` : "";
  figure.append(element("figcaption", [title, isEmpty && element("b", "no boxes predicted", "no-boxes")]), canvas, key, element("small", `${note} ${far}`.trim()));
  let drawnAt = 0;
  new ResizeObserver(() => {
    if (!canvas.clientWidth || canvas.clientWidth === drawnAt) return;
    drawnAt = canvas.clientWidth;
    requestAnimationFrame(() => canvas.replaceChildren(planShapes(outlines, viewer, frame, drawnAt)));
  }).observe(canvas);
  canvas.append(planShapes(outlines, viewer, frame, 320));
  return figure;
}
