// The timeline's range, its search and its chosen call, and what the pointer and the keys do to them.

const LEAST_SPAN = 10; // Nanoseconds.

function describe(block) {
  const start = `at ${moment(block.start, block.length / 10)}`;
  if (block.calls) return `${counted(block.calls, "call")} in ${duration(block.length)}, ${start}: ${block.name}`;
  const wall = duration(block.length) === duration(block.total) ? "" : ` (${duration(block.length)} on the wall clock)`;
  return `${block.name}: ${duration(block.total)}${wall}, ${start}`;
}

class Timeline {
  constructor(parent) {
    this.lanes = new Map();
    this.matches = [];
    this.makeControls(parent);
    this.first = threads.reduce((least, thread) => Math.min(least, thread.start), threads[0]?.start ?? 0);
    this.last = threads.reduce((most, thread) => Math.max(most, thread.start + thread.elapsed), 0);
    timelineRows.forEach(({ thread, command, blocks }, place) => {
      const lane = this.addLane(thread, timelineRows[place - 1]?.thread.pid === thread.pid ? "" : command);
      for (const block of blocks) lane.add(block);
    });
    // A slow call's lane and row are added only when it is chosen.
    this.unplaced = [];
    for (const call of methods.flatMap((method) => method.slowest)) {
      if (this.lanes.has(call.thread) && call.depth < data.deepest) this.lanes.get(call.thread).add(call);
      else this.unplaced.push(call);
    }
    if (data.shortest > 1) {
      parent.append(element("p", {}, `Calls under ${duration(data.shortest)} are drawn as pale blocks of several, or left out, but for each function's slowest. A search finds only what is drawn.`));
    }
    if (data.isCut) parent.append(element("p", {}, `Calls more than ${data.deepest} deep are left out, but for each function's slowest.`));
    if (threads.length > this.lanes.size) parent.append(element("p", {}, `Of ${count(threads.length)} threads, the ${this.lanes.size} with the most time are drawn.`));
    addEventListener("resize", () => this.draw());
    [this.from, this.to] = [this.first, this.last];
    this.search();
  }

  makeControls(parent) {
    this.field = searchField("Search names and values", () => this.search());
    this.field.onkeydown = (event) => { if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1); };
    this.steppers = [button("previous", "Previous", () => this.step(-1)), button("next", "Next", () => this.step(1))];
    this.found = element("span", { id: "found", role: "status" });
    this.range = element("span", { id: "range" });
    this.command = element("code", { id: "command" });
    this.details = element("div", { id: "chosen", role: "status" });
    this.axis = element("canvas", { className: "axis" });
    this.tip = element("div", { id: "tip", hidden: true });
    this.holder = element("div");
    const copy = () => {
      getSelection().selectAllChildren(this.command);
      document.execCommand("copy");
    };
    const tools = (...children) => element("div", { className: "tools" }, ...children);
    this.top = element("div", { className: "controls" },
      tools(this.field, ...this.steppers, button("reset", "Reset zoom", () => this.reset()), this.found),
      tools(this.range, this.command, button("copy", "Copy", copy)), this.details, this.axis);
    parent.append(this.top, this.holder, this.tip);
  }

  addLane(thread, command) {
    const lane = new Lane(thread, command);
    this.lanes.set(thread, lane);
    this.holder.append(lane.element);
    this.listen(lane);
    lane.canvas.onkeydown = (event) => {
      if (!(event.ctrlKey || event.metaKey || event.altKey) && this.press(lane, event)) event.preventDefault();
    };
    return lane;
  }

  listen(lane) {
    const { canvas } = lane;
    const perPixel = () => (this.to - this.from) / canvas.clientWidth;
    const timeAt = (event) => this.from + event.offsetX * perPixel();
    const blockAt = (event) => lane.blockAt(Math.floor(event.offsetY / ROW_HEIGHT), timeAt(event), perPixel());
    let drag = null;
    canvas.onpointerdown = (event) => {
      drag = { x: event.clientX, from: this.from, to: this.to, moved: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (drag && (drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) {
        const shift = (drag.x - event.clientX) * perPixel();
        this.show(drag.from + shift, drag.to + shift);
      }
      this.point(event, drag ? null : blockAt(event));
    };
    canvas.onpointerup = (event) => {
      const block = drag && !drag.moved && blockAt(event);
      drag = null;
      if (block) this.zoomTo(block);
    };
    canvas.onpointercancel = () => { drag = null; };
    canvas.onpointerleave = (event) => this.point(event, null);
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(timeAt(event), event.deltaY > 0 ? 1.4 : 1 / 1.4);
    };
  }

  // Returns whether the key is one of ours.
  press(lane, { key, shiftKey }) {
    const chosen = this.chosen?.thread === lane.thread ? this.chosen : undefined;
    const span = this.to - this.from;
    const shift = shiftKey && { ArrowLeft: -span / 4, ArrowRight: span / 4 }[key];
    const scale = { "+": 0.5, "=": 0.5, "-": 2 }[key];
    if (shift) this.show(this.from + shift, this.to + shift);
    else if (scale) this.zoom(this.from + span / 2, scale);
    else if (key.startsWith("Arrow")) this.moveTo(lane.beside(chosen, key));
    else if (key === "Enter" && chosen) this.zoomTo(chosen);
    else if (key === "0" || key === "Escape") this.reset();
    else if (key === "/") this.field.focus();
    else return false;
    return true;
  }

  point(event, block) {
    this.tip.hidden = !block;
    if (!block) return;
    this.tip.textContent = describe(block);
    this.tip.style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - this.tip.offsetWidth - 20), 0)}px`;
    this.tip.style.top = `${event.clientY + 16}px`;
  }

  allBlocks() {
    return [...this.lanes.values()].flatMap((lane) => lane.blocks);
  }

  search() {
    const query = this.field.value.trim();
    const matches = matcher(query);
    const found = query ? [...new Set([...this.allBlocks(), ...this.unplaced])].filter((block) => matches(block.name)) : [];
    this.matches = found.sort((a, b) => a.start - b.start || a.depth - b.depth);
    for (const stepper of this.steppers) stepper.disabled = !found.length;
    this.show(this.from, this.to);
  }

  step(by) {
    const place = this.matches.indexOf(this.chosen);
    if (this.matches.length) this.reveal(this.matches.at(place < 0 ? Math.min(by, 0) : (place + by) % this.matches.length));
  }

  // Zooms to a block with a little of what is around it, and scrolls to its row.
  reveal(block) {
    const lane = this.lanes.get(block.thread) || this.addLane(block.thread, block.thread.command);
    this.chosen = block.calls ? block : lane.add(block);
    this.show(block.start - block.length / 10, endOf(block) + block.length / 10);
    this.scrollToChosen();
    return lane;
  }

  scrollToChosen() {
    const { canvas, element: whole } = this.lanes.get(this.chosen.thread);
    const y = () => canvas.getBoundingClientRect().top + this.chosen.row * ROW_HEIGHT;
    if (y() > this.top.getBoundingClientRect().bottom && y() < innerHeight - 4 * ROW_HEIGHT) return;
    whole.style.scrollMarginTop = `${this.top.offsetHeight}px`;
    whole.scrollIntoView();
    scrollBy(0, Math.max(y() - innerHeight + 8 * ROW_HEIGHT, 0));
  }

  moveTo(block) {
    if (!block) return;
    this.chosen = block;
    const shift = block.start >= this.to || endOf(block) <= this.from ? block.start - this.from : 0;
    this.show(this.from + shift, this.to + shift);
    this.scrollToChosen();
  }

  zoomTo(block) {
    this.chosen = block;
    this.show(block.start, endOf(block));
  }

  zoom(pivot, wanted) {
    const scale = Math.max(wanted, LEAST_SPAN / (this.to - this.from));
    this.show(pivot - (pivot - this.from) * scale, pivot + (this.to - pivot) * scale);
  }

  reset() {
    this.chosen = undefined;
    this.show(this.first, this.last);
  }

  show(from, to) {
    const span = Math.max(Math.min(to - from, this.last - this.first), LEAST_SPAN);
    this.from = Math.max(this.first, Math.min(from, this.last - span));
    this.to = this.from + span;
    this.range.textContent = `${moment(this.from, span / 100)} to ${moment(this.to, span / 100)}`;
    const ms = (ns) => `${(ns / 1e6).toFixed(6).replace(/\.?0+$/, "")}ms`;
    const { chosen, matches } = this;
    this.command.textContent = `ptr-trace replay -d ${shellWord(visible(data.path))} ${chosen ? `--tid ${chosen.thread.tid} ` : ""}-r ${ms(Math.floor(this.from))}~${ms(Math.ceil(this.to))}`;
    this.details.replaceChildren(...(chosen ? [element("a", { href: functionLink(chosen.method) }, describe(chosen))] : []));
    const place = matches.indexOf(chosen) + 1;
    this.found.textContent = !this.field.value.trim() ? "" : place ? `${count(place)} of ${count(matches.length)}` : `${count(matches.length)} found`;
    this.draw();
  }

  draw() {
    const style = getComputedStyle(this.axis);
    const colors = Object.fromEntries(["ink", "soft", "tone", "pale"].map((name) => [name, style.getPropertyValue(`--${name}`)]));
    const view = { from: this.from, to: this.to, chosen: this.chosen, colors, matches: this.matches.length ? new Set(this.matches) : null };
    this.drawAxis(colors);
    for (const lane of this.lanes.values()) lane.draw(view);
  }

  drawAxis(colors) {
    const context = prepareCanvas(this.axis, 20);
    const scale = Math.max(this.axis.clientWidth, 1) / (this.to - this.from);
    const power = 10 ** Math.floor(Math.log10(Math.max(110 / scale, 1)));
    const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size * scale >= 110) ?? 10 * power;
    context.fillStyle = colors.soft;
    for (let tick = Math.ceil(this.from / step); tick * step < this.to; tick++) {
      const [x, label] = [(tick * step - this.from) * scale, moment(tick * step, step)];
      context.fillRect(x, 4, 1, 16);
      if (x + 4 + context.measureText(label).width < this.axis.clientWidth) context.fillText(label, x + 4, 14);
    }
  }

  save() {
    const { chosen, from, to } = this;
    return { from, to, query: this.field.value, thread: chosen?.thread.id, place: chosen && this.lanes.get(chosen.thread).blocks.indexOf(chosen) };
  }

  restore({ from, to, query, thread, place }) {
    this.field.value = query;
    Object.assign(this, { from, to, chosen: this.lanes.get(threadsById.get(thread))?.blocks[place] });
    this.search();
  }
}
