const assert = require("node:assert");
const test = require("node:test");
const { add } = require("calc");
const ms = require("ms");

test("adds", () => assert.equal(add(ms("2s"), ms("2s")), 4000));
