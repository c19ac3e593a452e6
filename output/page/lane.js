// One thread's part of the timeline: its blocks, how they are drawn, and which lies where.

const ROW_HEIGHT = 16;

// Clears a canvas, and gives it the screen's own pixels.
function prepareCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  return context;
}

const endOf = (block) => block.start + block.length;

class Lane {
  constructor(thread, command) {
    this.thread = thread;
    this.blocks = [];
    this.calls = new Map();
    this.depth = 1;
    const title = `${thread.name} [${thread.tid}]`;
    this.canvas = element("canvas", { tabIndex: 0, ariaLabel: `Calls of ${title}` });
    this.element = element("div", { className: "lane" }, element("h3", {}, title),
      element("code", { title: command }, command), this.canvas);
  }

  // Returns the block that is drawn for it. A function's slow call may be there already, as a long
  // one, or may lie deeper than the last row.
  add(block) {
    const key = !block.calls && `${block.depth} ${block.start} ${block.length} ${block.method.index}`;
    if (this.calls.has(key)) return Object.assign(this.calls.get(key), block);
    if (key) this.calls.set(key, block);
    block.row = Math.min(block.depth, data.deepest);
    this.depth = Math.max(this.depth, block.row + 1);
    this.blocks.push(block);
    return block;
  }

  // A call is preferred to the run that it lies in, unless it is too narrow to aim at.
  blockAt(row, time, perPixel) {
    const near = this.blocks.filter((block) => block.row === row && block.start <= time + perPixel && time <= endOf(block));
    return near.findLast((block) => block.length >= perPixel) || near[0];
  }

  // The block that an arrow key leads to.
  beside(from, key) {
    const inRow = (row) => this.blocks.filter((block) => block.row === row).sort((a, b) => a.start - b.start);
    if (!from) return inRow(0)[0];
    if (key === "ArrowUp") return inRow(from.row - 1).findLast((block) => block.start <= from.start && endOf(from) <= endOf(block));
    if (key === "ArrowDown") return inRow(from.row + 1).find((block) => from.start <= block.start && endOf(block) <= endOf(from));
    const row = inRow(from.row);
    return row[row.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
  }

  // With a set of `matches`, the other blocks are dimmed.
  draw({ from, to, chosen, matches, colors }) {
    const context = prepareCanvas(this.canvas, this.depth * ROW_HEIGHT);
    const right = this.canvas.clientWidth;
    const scale = right / (to - from);
    let outline;
    for (const block of this.blocks) {
      if (block.start > to || endOf(block) < from) continue;
      const x = Math.max((block.start - from) * scale, 0);
      const y = block.row * ROW_HEIGHT;
      const isFound = matches?.has(block);
      const width = Math.max(Math.min((endOf(block) - from) * scale, right) - x, isFound ? 2 : 0.4);
      context.globalAlpha = matches && !isFound ? 0.45 : 1;
      context.fillStyle = isFound ? "#c4a2fc" : `hsl(${block.method.hue} ${block.calls ? colors.pale : colors.tone})`;
      context.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
      context.fillStyle = "#57534e";
      if (width > 3) context.fillRect(x, y + ROW_HEIGHT - 3, (width - 1) * block.leftOut / block.length, 2);
      if (block === chosen) outline = [x + 1, y + 1, Math.max(width - 3, 1), ROW_HEIGHT - 3];
      if (width < 24) continue;
      context.save();
      context.beginPath();
      context.rect(x, y, width - 3, ROW_HEIGHT);
      context.clip();
      context.fillStyle = "#1c1917";
      context.fillText(block.name, x + 3, y + 11);
      context.restore();
    }
    Object.assign(context, { globalAlpha: 1, lineWidth: 2, strokeStyle: colors.ink });
    if (outline) context.strokeRect(...outline);
  }
}
