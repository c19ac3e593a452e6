// Gives names to the members of the arrays that data.c writes.

const data = JSON.parse(byId("data").textContent);

const threads = data.threads.map(([name, tid, pid, id, start, elapsed, own, inCalls, calls, waited, command]) => ({
  name: visible(name), tid, pid, id, start, elapsed, calls, waited, command: visible(command),
  running: Math.max(inCalls - waited, 0), between: Math.max(own - inCalls, 0), leftOut: Math.max(elapsed - own, 0),
}));
const threadsById = new Map(threads.map((thread) => [thread.id, thread]));

// A block of the timeline is one call, or a run of short ones.
const callBlock = (place, method, caption) => (
  { ...place, method, total: place.length - place.leftOut, name: caption ? method.bare + visible(caption) : method.name });

function runBlock(place, calls, functionCount, ...pairs) {
  const members = [];
  for (let i = 0; i < pairs.length; i += 2) members.push(`${methods[pairs[i]].name} \u00d7${count(pairs[i + 1])}`);
  if (functionCount > members.length) members.push(counted(functionCount - members.length, "other function"));
  return { ...place, method: methods[pairs[0]], calls, name: members.join(", ") };
}

const methods = data.methods.map((row, index) => {
  const [bare, suffix, module, inclusive, exclusive, calls, recursive, hue, partial, average, median, p99, histogram, ...slowest] = row;
  const method = {
    index, bare: visible(bare), name: visible(suffix ? `${bare} ${suffix}` : bare), module: visible(module), inclusive, exclusive, calls, recursive, hue,
    average, median, p99, histogram, callers: [], callees: [],
    lowerBounds: { inclusive: partial > 0, calls: partial > 1 },
  };
  method.slowest = slowest.map(([id, depth, start, length, total, caption], rank) => callBlock(
    { thread: threadsById.get(id), depth, start, length, leftOut: length - total, link: `#c${index}.${rank}` }, method, caption));
  method.max = method.slowest[0]?.total;
  return method;
});

for (const side of ["callers", "callees"]) {
  for (const [method, other, recursive, time, calls] of data[side]) {
    const { name, module } = methods[other];
    methods[method][side].push({ index: other, name, module, recursive, time, calls });
  }
}

function groupsOf(rows) {
  return rows.map(([name, ...indexes]) => {
    const members = indexes.map((index) => methods[index]);
    const total = (key) => sum(members, (member) => member[key]);
    const modules = [...new Set(members.map((member) => member.module))];
    return { name: visible(name), module: modules.join(", "), members, exclusive: total("exclusive"), calls: total("calls"), recursive: total("recursive") };
  });
}

const timelineRows = data.timeline.map(([id, calls, runs, command]) => {
  const thread = threadsById.get(id);
  let start = 0;
  const placeOf = ([depth, later, length, leftOut]) => ({ thread, depth, start: start += later, length, leftOut });
  const blocks = [...calls.map((row) => callBlock(placeOf(row), methods[row[4]], row[5])),
    ...runs.map((row) => runBlock(placeOf(row), ...row.slice(4)))];
  return { thread, command: visible(command), blocks };
});
