// A walk through the scene: its path on the plan, and each step's words with its picture.

function pathShape(looks, unit) {
  const eyes = looks.flatMap(([, eye], step) => (eye ? [[...eye, step]] : []));
  const group = shape("g", { class: "walk" });
  group.append(shape("polyline", { points: eyes.map(([x, y]) => `${x},${-y}`).join(" ") }));
  const repeats = new Map(); // views in one direction from one place stand in a row
  for (const [x, y, heading, step] of eyes) {
    const key = [x, y, Math.round(heading / 30) % 12].join();
    repeats.set(key, (repeats.get(key) ?? 0) + 1);
    const [across, along] = [Math.cos, Math.sin].map(of => of((heading * Math.PI) / 180) * unit);
    const far = 1.1 + 1.2 * repeats.get(key);
    group.append(
      shape("line", { x1: x, y1: -y, x2: x + 1.7 * across, y2: -y - 1.7 * along }),
      shape("text", { x: x + far * across, y: -y - far * along, "font-size": unit }, step),
    );
  }
  return group;
}

function walkPlan(item) {
  const [, room, own, viewer] = data.drawings[item.drawings.at(-1)];
  const outlines = [...data.rooms[room], ...own];
  const places = item.walk.flatMap(([, eye]) => (eye ? [["object", eye[0], eye[1], 1, 1]] : []));
  const svg = planShapes(outlines, viewer, framed([...outlines, ...places], viewer).frame, 360);
  svg.append(pathShape(item.walk, (LABEL_PIXELS * svg.viewBox.baseVal.width) / svg.getAttribute("width")));
  return element("figure", [svg, element("small", "Each number is a step, and its line the direction of that view.")], "plan path");
}

function walkParts(item, pictures) {
  const left = [...pictures];
  const steps = item.walk.map(([words, eye], step) => (
    element("figure", [eye && picture(left.shift()), element("figcaption", `${step}. ${words}`)])
  ));
  return [item.drawings.length && walkPlan(item), element("div", steps, "steps")].filter(Boolean);
}
