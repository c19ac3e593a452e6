// Usage: node trace_processor.js FOLDER <REQUESTS >REPLIES
// Runs the trace processor that Perfetto's UI has in FOLDER, in a stand-in for its web worker.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const read = (name) => fs.readFileSync(path.join(process.argv[2], name));
const worker = {
  console: new console.Console(process.stderr), performance, TextDecoder, setTimeout,
  crypto: require("crypto").webcrypto, location: { href: "" }, importScripts() {},
  XMLHttpRequest: class {
    open(method, name) { this.response = read(name); }
    send() {}
  },
};
worker.self = worker;
vm.runInNewContext(read("engine_bundle.js").toString(), worker);

const port = { postMessage: (reply) => process.stdout.write(reply) };
worker.onmessage({ data: port });
// The engine finishes starting in a later turn.
setTimeout(() => port.onmessage({ data: vm.runInContext("Uint8Array", worker).from(fs.readFileSync(0)) }));
