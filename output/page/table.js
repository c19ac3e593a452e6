// A table that sorts, filters and opens its rows, and the kinds of column that it can have.

// `value` gives what a row is sorted by, and `cell` its <td>. A column of text has a `className`.
const column = (title, value, format) => ({ title, value, cell: (row) => element("td", {}, format(value(row), row)) });
const bound = (row, key) => (row.lowerBounds?.[key] ? "\u2265 " : "");
const timeColumn = (title, key) => column(title, (row) => row[key] ?? -1, (ns, row) => (ns < 0 ? "" : bound(row, key) + duration(ns)));
const callsColumn = column("Calls + recursive", (row) => row.calls + row.recursive,
  (_, row) => bound(row, "calls") + count(row.calls) + (row.recursive ? ` + ${count(row.recursive)}` : ""));

function barCell(share, text) {
  const cell = element("td", { className: "share" }, text);
  cell.style.setProperty("--share", `${share}%`);
  return cell;
}

const shareColumn = (title, key, whole) => ({
  title,
  value: (row) => row[key],
  // A recursive call's time is already inside that of the outer call.
  cell: (row) => (key === "time" && row.recursive ? element("td", {}, "recursive")
    : barCell(percent(row[key], whole), `${percent(row[key], whole).toFixed(2)}%`)),
});

const textColumn = (title, key, className, linkOf) => ({
  title,
  className,
  value: (row) => row[key],
  cell: (row) => element("td", { className }, linkOf ? element("a", { href: linkOf(row) }, row[key]) : row[key]),
});

// It draws only its first rows until asked for more. With `details(row)`, rows open. With `filter`,
// which names what can be searched for, it has a field that searches `words(row)`.
class Table {
  static FIRST_ROWS = 15;

  constructor(parent, columns, rows, { details, filter, words } = {}) {
    Object.assign(this, { columns, rows, details, words, limit: Table.FIRST_ROWS, opened: new Set(), panels: new Map() });
    this.order = { index: 0, ascending: false };
    this.body = element("tbody", { onkeydown: (event) => this.moveFocus(event) });
    this.more = button("more", "", () => { this.limit *= 8; this.draw(); });
    this.note = element("p", { className: "none", role: "status" });
    this.headers = columns.map(({ title, className = "" }, index) => element("th",
      { className, onclick: () => this.sort(index) }, element("button", {}, title)));
    if (filter) parent.querySelector("h2").after(this.field = searchField(`Filter by ${filter}`, () => this.draw()));
    parent.append(element("table", {}, element("thead", {}, element("tr", {}, ...this.headers)), this.body), this.note, this.more);
    this.draw();
  }

  sort(index) {
    const ascending = index === this.order.index ? !this.order.ascending : Boolean(this.columns[index].className);
    this.order = { index, ascending };
    this.draw();
  }

  draw() {
    const { index, ascending } = this.order;
    const { value } = this.columns[index];
    const query = this.field?.value.trim();
    const matches = query && matcher(query);
    const matching = this.rows.filter((row) => !query || matches(this.words(row)))
      .sort((a, b) => ((value(a) > value(b)) - (value(a) < value(b))) * (ascending ? 1 : -1));
    const shown = matching.filter((row, place) => place < this.limit || this.opened.has(row));
    this.headers.forEach((header, place) => { header.ariaSort = place !== index ? null : ascending ? "ascending" : "descending"; });
    this.body.replaceChildren();
    for (const row of shown) this.drawRow(row);
    this.note.textContent = matching.length ? "" : query ? `No row matches "${query}"` : "None";
    this.more.hidden = shown.length === matching.length;
    this.more.textContent = `Show more (${count(matching.length - shown.length)} hidden)`;
  }

  drawRow(row) {
    const line = element("tr", { className: "row" }, ...this.columns.map((item) => item.cell(row)));
    line.classList.toggle("current", row === this.current);
    this.body.append(line);
    if (!this.details) return;
    const name = line.querySelector(".name");
    const opener = element("button", { className: "opener" }, ...name.childNodes);
    name.append(opener);
    line.classList.add("opens");
    const drawPanel = () => {
      const isOpen = this.opened.has(row);
      opener.ariaExpanded = line.classList.toggle("open", isOpen);
      if (isOpen) line.after(this.panelOf(row));
      else this.panels.get(row)?.remove();
    };
    line.onclick = () => {
      if (!this.opened.delete(row)) this.opened.add(row);
      drawPanel();
    };
    drawPanel();
  }

  // A panel is kept, so that the tables in it stay as they were left.
  panelOf(row) {
    if (!this.panels.has(row)) {
      this.panels.set(row, element("tr", { className: "details" }, element("td", { colSpan: this.columns.length }, this.details(row))));
    }
    return this.panels.get(row);
  }

  stops() {
    return [...this.body.querySelectorAll(":scope > .row > .name > *")];
  }

  moveFocus(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const place = by ? this.stops().indexOf(event.target) : -1;
    if (place < 0) return;
    event.preventDefault();
    this.stops()[place + by]?.focus();
  }

  reveal(row) {
    this.field.value = "";
    this.current = row;
    this.opened = new Set([row]);
    this.draw();
    const line = this.body.querySelector(".current");
    line.querySelector(".opener").focus({ preventScroll: true });
    // The column headers stay above it.
    line.style.scrollMarginTop = `${this.headers[0].parentNode.offsetHeight}px`;
    line.scrollIntoView();
  }

  save() {
    const place = (row) => this.rows.indexOf(row);
    return { query: this.field.value, order: this.order, limit: this.limit, opened: [...this.opened].map(place),
      current: place(this.current), focus: this.stops().indexOf(document.activeElement) };
  }

  restore({ query, order, limit, opened, current, focus }) {
    this.field.value = query;
    Object.assign(this, { order, limit, opened: new Set(opened.map((place) => this.rows[place])), current: this.rows[current] });
    this.draw();
    this.stops()[focus]?.focus({ preventScroll: true });
  }
}
