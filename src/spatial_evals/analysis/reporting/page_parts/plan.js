// A scene from above, with +x to the right and +y up. A rectangle is [label, x, y, width, depth, yaw, kind].

function shape(name, attributes, text) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  if (text !== undefined) node.textContent = text;
  return node;
}

function bounds(rectangles, pose) {
  // A wild prediction must not shrink the room to a dot.
  const corners = rectangles
    .filter(rectangle => rectangle[6] !== "predicted")
    .flatMap(([, x, y, width, depth, yaw]) => (yaw === null ? [[x - width / 2, y - depth / 2], [x + width / 2, y + depth / 2]] : [[x, y]]));
  if (pose) corners.push(pose);
  const [xs, ys] = [0, 1].map(axis => corners.map(corner => corner[axis]));
  return [Math.min(...xs) - 0.5, -Math.max(...ys) - 0.5, Math.max(...xs) - Math.min(...xs) + 1, Math.max(...ys) - Math.min(...ys) + 1];
}

function drawPlan(rectangles, pose, targets = []) {
  const box = bounds(rectangles, pose);
  const unit = Math.max(box[2], box[3]) / 46;
  const svg = shape("svg", { viewBox: box.join(" "), role: "img", "aria-label": "The scene from above" });
  const labels = [];
  for (const [label, x, y, width, depth, yaw, kind] of rectangles) {
    const isTarget = targets.some(id => label.startsWith(`#${id} `));
    const group = shape("g", { class: isTarget ? "target" : kind, transform: `translate(${x} ${-y}) rotate(${-(yaw ?? 0)})` });
    group.append(shape("rect", { x: -width / 2, y: -depth / 2, width: width || 0.02, height: depth || 0.02 }), shape("title", {}, label));
    if (yaw !== null) group.append(shape("line", { y1: -depth / 2, y2: -depth / 2 - unit }));
    svg.append(group);
    if (label && kind !== "wall" && kind !== "floor") labels.push({ text: label.replace(/^#\d+ /, ""), x, y: -y, kind, isTarget });
  }
  const placed = [];
  for (const label of labels.sort((one, other) => other.isTarget - one.isTarget)) {
    const clear = y => placed.every(other => Math.abs(other.y - y) >= unit * 0.99 || Math.abs(other.x - label.x) > (other.text.length + label.text.length) * unit * 0.27);
    const y = [0, 1, -1].map(step => label.y + step * unit).find(clear);
    if (y === undefined) continue; // its rectangle still names it on hover
    placed.push({ ...label, y });
    svg.append(shape("text", { x: label.x, y, "font-size": unit, class: `${label.kind}-label` }, label.text));
  }
  if (pose) {
    const transform = `translate(${pose[0]} ${-pose[1]}) rotate(${-pose[2]}) scale(${unit})`;
    svg.append(shape("path", { class: "viewer", d: "M2 0 L-1 1.1 L-0.3 0 L-1 -1.1 Z", transform }));
  }
  return svg;
}
