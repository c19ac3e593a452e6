// Puts the page together: its headline figures, its colours, its links and its history.

function drawFigures() {
  const waited = sum(threads, (thread) => thread.waited);
  const figures = [
    [data.onCpu ? "On a CPU, in all calls" : "Time in all calls", duration(data.total)],
    waited && ["On a CPU", duration(Math.max(data.total - waited, 0))],
    ["Calls", count(sum(threads, (thread) => thread.calls))], ["Functions", count(methods.length - 1)], ["Threads", count(threads.length)],
    data.lost && ["Lost events", count(data.lost)],
  ];
  const notes = [
    data.onCpu && "Made with --on-cpu: durations leave out waits. Only the timeline and a thread's Elapsed include them.",
    data.rawTime && "Made with --raw-time: durations include what tracing cost.",
    waited > data.total / 2 && "Most of this time is waiting. Make the page with --on-cpu to see only the work.",
    methods.some((method) => method.lowerBounds.inclusive) && "\u2265 marks a lower bound, for a function that was muted or only counted. Its Average, p99 and Max are of the calls that were timed.",
  ];
  byId("figures").append(...figures.filter(Boolean).map(([title, value]) => element("div", {}, element("dt", {}, title), element("dd", {}, value))));
  byId("figures").after(...notes.filter(Boolean).map((note) => element("p", { className: "note" }, note)));
}

// The colours follow the system's, until the button is pressed.
function setUpColors(redraw) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const use = (isDark) => {
    document.documentElement.classList.toggle("dark", isDark);
    toggle.textContent = isDark ? "Light" : "Dark";
    redraw();
  };
  const toggle = button("colors", "", () => use(!document.documentElement.matches(".dark")));
  document.querySelector("nav").append(toggle);
  system.onchange = () => use(system.matches);
  use(system.matches);
}

// Each entry of the browser's history holds the state of every view, so Back returns to all of it.
function setUpHistory(views) {
  const save = () => history.replaceState({
    made, scrollY, views: Object.fromEntries(Object.entries(views).map(([name, view]) => [name, view.save()])),
  }, "");
  // A reload may find the file made anew, from another trace.
  const made = `${data.total} ${byId("data").textContent.length}`;

  function follow() {
    const [, kind, index, rank] = /^#([fc])(\d+)(?:\.(\d+))?$/.exec(location.hash) || [];
    const method = methods[index];
    if (kind === "f" && method) views.inclusive.reveal(method);
    else if (method?.slowest[rank]) views.timeline.reveal(method.slowest[rank]).canvas.focus({ preventScroll: true });
    else byId(location.hash.slice(1))?.scrollIntoView();
  }

  function arrive() {
    const { state } = history;
    if (state?.made !== made) return follow();
    for (const [name, view] of Object.entries(views)) view.restore(state.views[name]);
    scrollTo(0, state.scrollY);
  }

  history.scrollRestoration = "manual";
  addEventListener("popstate", arrive);
  addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    save();
    // The browser itself goes to a section, and takes the keyboard's place with it.
    if (byId(link.hash.slice(1)) && link.hash !== location.hash) return;
    event.preventDefault();
    history.pushState(null, "", link.hash);
    follow();
  });
  // Browsers limit how often an entry may be replaced.
  let timer;
  for (const type of ["click", "input", "keyup", "wheel", "scroll"]) {
    addEventListener(type, () => { clearTimeout(timer); timer = setTimeout(save, 300); }, { passive: true });
  }
  arrive();
}

drawFigures();
const views = { ...makeTables(), timeline: new Timeline(byId("timeline")) };
setUpColors(() => views.timeline.draw());
setUpHistory(views);
