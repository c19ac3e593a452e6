// Elements, numbers and searches, for the other scripts. html.c joins them all into one, and drops
// their indentation, so no string may span lines. Names only ever become text nodes.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const byId = (id) => document.getElementById(id);
const button = (className, text, onclick) => element("button", { className, onclick }, text);
const searchField = (placeholder, oninput) => element("input", { type: "search", placeholder, ariaLabel: placeholder, oninput });

const count = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const percent = (part, whole) => (whole ? part / whole * 100 : 0);

const UNITS = [[3600e9, "h"], [60e9, "min"], [1e9, "s"], [1e6, "ms"], [1e3, "us"]];
const unitOf = (ns, units) => units.find(([least]) => ns >= least) || units.at(-1);

function duration(ns) {
  const [size, unit] = unitOf(ns, UNITS);
  return `${(Math.floor(ns / (size / 1000)) / 1000).toFixed(3)} ${unit}`;
}

// A moment, with enough digits to tell it from one that is `step` away.
function moment(ns, step) {
  const [size, unit] = unitOf(ns, UNITS.slice(2));
  const digits = Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9);
  return `${(ns / size).toFixed(Math.max(digits, 3))} ${unit}`;
}

// A control character would be invisible, or would reorder the line.
const visible = (text = "") => text.replace(/[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
  (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`);

const shellWord = (text) => (/^[\w./+:@,-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

// Returns a test of whether a text has each of the query's words, in any case.
function matcher(query) {
  const words = query.toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}
