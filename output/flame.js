// Zooming and searching for the flame graph that flame.c draws. Frames come parents first.
(() => {
  "use strict";
  const graph = document.querySelector(".flame");
  const status = graph.querySelector(".status");
  const reset = graph.querySelector(".reset");
  const frames = [];
  const byElement = new Map();
  const open = [];
  let idleText = status.textContent;
  let zoomed;
  let bottom = 0; // It never moves up, since the page would jump.

  for (const element of graph.querySelectorAll(".frame")) {
    const number = (name) => parseFloat(element.getAttribute(name));
    const frame = {
      element, index: frames.length, x: number("x"), y: number("y"), width: number("width"),
      name: element.querySelector("text").textContent,
    };
    while (open.length && open[open.length - 1].y >= frame.y) open.pop();
    frame.parent = open[open.length - 1];
    open.push(frame);
    frames.push(frame);
    byElement.set(element, frame);
  }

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
    reset.classList.toggle("hidden", !target.parent);
  }

  function search(text) {
    let share = 0;
    for (const frame of frames) {
      const found = text !== "" && frame.name.toLowerCase().includes(text.toLowerCase());
      const counted = Boolean(frame.parent && frame.parent.counted);
      if (found && !counted) share += frame.width;
      frame.counted = found || counted;
      frame.element.classList.toggle("found", found);
    }
    idleText = text ? `"${text}" matches ${share.toFixed(2)}% of the time` : "";
    status.textContent = idleText;
  }

  const frameOf = (event) => byElement.get(event.target.closest(".frame"));
  graph.addEventListener("click", (event) => {
    if (event.target === reset) zoom(frames[0]);
    else if (event.target.matches(".search")) search(prompt("Highlight functions whose name has:") || "");
    else if (frameOf(event)) zoom(frameOf(event));
  });
  graph.addEventListener("mouseover", (event) => {
    const frame = frameOf(event);
    status.textContent = frame ? frame.element.querySelector("title").textContent : idleText;
  });
  addEventListener("resize", () => zoom(zoomed));
  zoom(frames[0]);
})();
