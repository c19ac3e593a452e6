// Zooming and searching for the flame graph that flame.c draws. Frames come parents first.
(() => {
  "use strict";
  const graph = document.querySelector(".flame");
  const status = graph.querySelector(".status");
  const frames = [];
  const byElement = new Map();
  const open = [];
  const hint = status.textContent;
  let zoomed, chosen;
  let matches = [];
  let idleText = hint;
  let bottom = 0; // It never moves up, since the page would jump.

  for (const element of graph.querySelectorAll(".frame")) {
    const number = (name) => parseFloat(element.getAttribute(name));
    const frame = {
      element, children: [], x: number("x"), y: number("y"), width: number("width"),
      name: element.querySelector("text").textContent,
    };
    while (open.length && open[open.length - 1].y >= frame.y) open.pop();
    frame.parent = open[open.length - 1];
    frame.parent?.children.push(frame);
    open.push(frame);
    frames.push(frame);
    byElement.set(element, frame);
  }

  // The controls are made here, so that a viewer with no scripts shows none.
  const control = (tag, properties) => Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", tag), properties);
  const button = (className, textContent, onclick) => control("button", { className, textContent, onclick });
  const field = control("input", { type: "search", className: "search", placeholder: "Search", ariaLabel: "Search the flame graph" });
  const steppers = [button("previous", "Previous", () => step(-1)), button("next", "Next", () => step(1))];
  const reset = button("reset", "Reset zoom", () => choose(frames[0], true));
  const tools = control("div", { className: "tools" });
  const holder = document.createElementNS(graph.namespaceURI, "foreignObject");
  holder.setAttribute("width", "100%");
  holder.setAttribute("height", 36);
  tools.append(field, ...steppers, reset);
  holder.append(tools);
  status.before(holder);
  graph.setAttribute("tabindex", 0);

  function zoom(target) {
    zoomed = target;
    const pixelsPerPercent = (graph.getBoundingClientRect().width || 1200) / 100;
    const outer = new Set();
    for (let frame = target.parent; frame; frame = frame.parent) outer.add(frame);
    for (const frame of frames) {
      frame.inside = frame === target || Boolean(frame.parent && frame.parent.inside);
      const width = frame.inside ? frame.width / target.width * 100 : outer.has(frame) ? 100 : 0;
      const pixels = width * pixelsPerPercent;
      const classes = frame.element.classList;
      classes.toggle("hidden", pixels < 0.5);
      if (pixels < 0.5) continue;
      classes.toggle("narrow", pixels < 18);
      classes.toggle("outer", !frame.inside);
      frame.element.setAttribute("x", (frame.inside ? (frame.x - target.x) / target.width * 100 : 0) + "%");
      frame.element.setAttribute("width", width + "%");
      bottom = Math.max(bottom, frame.y + parseFloat(frame.element.getAttribute("height")));
    }
    graph.setAttribute("height", bottom + 4);
    reset.disabled = !target.parent;
  }

  const titleOf = (frame) => frame.element.querySelector("title").textContent;
  const say = (text) => { status.textContent = idleText = text; };

  function choose(frame, zooms) {
    chosen?.element.classList.remove("chosen");
    chosen = frame;
    frame.element.classList.toggle("chosen", Boolean(frame.parent));
    if (zooms) zoom(frame);
    else if (!frame.inside || frame.element.matches(".hidden")) zoom(frame.parent?.width < 100 * frame.width ? frame.parent : frame);
    const place = matches.indexOf(frame) + 1;
    say(`${place ? `${place} of ${matches.length}: ` : ""}${titleOf(frame)}`);
  }

  function search() {
    const text = field.value.trim();
    let share = 0;
    matches = [];
    for (const frame of frames) {
      const found = text !== "" && frame.name.toLowerCase().includes(text.toLowerCase());
      const counted = Boolean(frame.parent?.counted);
      if (found) matches.push(frame);
      if (found && !counted) share += frame.width;
      frame.counted = found || counted;
      frame.element.classList.toggle("found", found);
    }
    matches.sort((a, b) => b.width - a.width);
    for (const stepper of steppers) stepper.disabled = !matches.length;
    const found = `${matches.length} frame${matches.length === 1 ? "" : "s"}, with ${share.toFixed(2)}% of the time`;
    say(text ? `"${text}" matches ${matches.length ? found : "no frame"}` : hint);
  }

  function step(by) {
    const place = matches.indexOf(chosen);
    if (matches.length) choose(matches.at(place < 0 ? Math.min(by, 0) : (place + by) % matches.length), true);
  }

  function press(key) {
    const from = chosen || frames[0];
    const row = frames.filter((frame) => frame.y === from.y);
    const place = row.indexOf(from);
    const moves = { ArrowUp: from.parent, ArrowDown: from.children[0], ArrowLeft: row[place - 1], ArrowRight: row[place + 1] };
    if (key in moves) choose(moves[key] || from);
    else if (key === "Enter" || key === "+") choose(from, true);
    else if (key === "-") zoom(zoomed.parent || zoomed);
    else if (key === "0" || key === "Escape") choose(frames[0], true);
    else if (key === "/") field.focus();
    else return false;
    if (key in moves) chosen.element.scrollIntoView({ block: "nearest" });
    return true;
  }

  const frameOf = (event) => byElement.get(event.target.closest(".frame"));
  field.oninput = search;
  field.onkeydown = (event) => { if (event.key === "Enter") step(event.shiftKey ? -1 : 1); };
  graph.addEventListener("keydown", (event) => {
    const isOurs = !tools.contains(event.target) && !(event.ctrlKey || event.metaKey || event.altKey);
    if (isOurs && press(event.key)) event.preventDefault();
  });
  graph.addEventListener("click", (event) => frameOf(event) && choose(frameOf(event), true));
  graph.addEventListener("mouseover", (event) => { status.textContent = frameOf(event) ? titleOf(frameOf(event)) : idleText; });
  graph.addEventListener("mouseleave", () => say(idleText));
  addEventListener("resize", () => zoom(zoomed));
  zoom(frames[0]);
  search();
})();
