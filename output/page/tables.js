// The page's tables, and what their rows open to.

const functionLink = (row) => `#f${row.index}`;
const moduleColumn = textColumn("Module", "module", "aside");
const functionColumns = (linkOf) => [textColumn("Function", "name", "name", linkOf), moduleColumn];
const nameFilter = { filter: "name or module", words: (row) => `${row.name} ${row.module}` };
const groupFilter = { ...nameFilter, words: (row) => [row, ...row.members].map(nameFilter.words).join(" ") };
const panel = (title, className) => element("div", { className }, element("h3", {}, title));

function bucketBound(bucket) {
  const ns = data.buckets[bucket];
  const [size, unit] = unitOf(ns, [...UNITS.slice(2), [1, "ns"]]);
  return `${ns / size} ${unit}`;
}

function histogramPanel(method) {
  const [first, ...counts] = method.histogram;
  const figures = ["average", "median", "p99", "max"].map((key) => `${key} ${duration(method[key])}`);
  // Empty buckets that lie side by side share a row.
  const starts = [...counts.keys()].filter((place) => counts[place] || counts[place - 1]);
  const rows = starts.map((place, row) => element("tr", {},
    element("td", {}, `${bucketBound(first + place)} to ${bucketBound(first + (starts[row + 1] ?? counts.length))}`),
    barCell(counts[place] && Math.max(percent(counts[place], Math.max(...counts)), 1), count(counts[place]))));
  const timed = sum(counts, Number);
  const side = panel(`Durations of ${counted(timed, timed > method.calls ? "part" : method.recursive ? "outermost call" : "call")}`, "histogram");
  side.append(element("p", {}, figures.join(", ")), element("table", {}, element("tbody", {}, ...rows)));
  return side;
}

function slowestPanel(method) {
  const side = panel("Slowest calls, linked to the timeline", "slowest");
  new Table(side, [timeColumn("Time", "total"), column("At", (call) => call.start, (start, call) => moment(start, call.length)),
    column("TID", (call) => call.thread.tid, String), textColumn("Call", "name", "name", (call) => call.link)], method.slowest);
  return side;
}

function relativesPanel(method, title) {
  const side = panel(title, title.toLowerCase());
  const links = method[title.toLowerCase()];
  if (!links.length) side.append("None");
  else {
    new Table(side, [timeColumn("Time", "time"), shareColumn("Share", "time", method.inclusive),
      column("Calls", (row) => row.calls, count), ...functionColumns(functionLink)], links);
  }
  return side;
}

const methodDetails = (method) => element("div", { className: "sides" },
  ...(method.histogram ? [histogramPanel(method), slowestPanel(method)] : []),
  relativesPanel(method, "Callers"), relativesPanel(method, "Callees"));

function groupDetails(group) {
  const holder = element("div");
  new Table(holder, [timeColumn("Exclusive", "exclusive"), shareColumn("Share", "exclusive", group.exclusive),
    timeColumn("Inclusive", "inclusive"), callsColumn, ...functionColumns(functionLink)], group.members);
  return holder;
}

const groupTable = (id, title, rows) => new Table(byId(id), [timeColumn("Exclusive", "exclusive"),
  shareColumn("Share", "exclusive", data.total), callsColumn, textColumn(title, "name", "name"), moduleColumn],
groupsOf(rows), { ...groupFilter, details: groupDetails });

function threadTable() {
  const some = (key) => threads.some((thread) => thread[key]);
  const columns = [
    timeColumn("Elapsed", "elapsed"),
    timeColumn(some("waited") || data.onCpu ? "On a CPU" : "Own time", "running"),
    shareColumn("Share", "running", sum(threads, (thread) => thread.running)),
    some("waited") && timeColumn("Waiting", "waited"),
    some("between") && timeColumn("Between calls", "between"),
    some("leftOut") && timeColumn("Left out", "leftOut"),
    column("Calls", (row) => row.calls, count), column("PID", (row) => row.pid, String), column("TID", (row) => row.tid, String),
    textColumn("Thread", "name", "name"), some("command") && textColumn("Command", "command", "aside"),
  ];
  return new Table(byId("thread"), columns.filter(Boolean), threads,
    { filter: "name, id or command", words: (row) => `${row.name} ${row.tid} ${row.pid} ${row.command}` });
}

function makeTables() {
  const [exclusive, inclusive] = [timeColumn("Exclusive", "exclusive"), timeColumn("Inclusive", "inclusive")];
  const spread = [callsColumn, timeColumn("Average", "average"), timeColumn("p99", "p99"), timeColumn("Max", "max")];
  return {
    exclusive: new Table(byId("exclusive"), [exclusive, shareColumn("Share", "exclusive", data.total), inclusive, ...spread,
      ...functionColumns(functionLink)], methods, nameFilter),
    inclusive: new Table(byId("inclusive"), [inclusive, shareColumn("Share", "inclusive", data.total), exclusive, ...spread,
      ...functionColumns()], methods, { ...nameFilter, details: methodDetails }),
    thread: threadTable(),
    class: groupTable("class", "Class", data.classes),
    method: groupTable("method", "Method", data.names),
  };
}
