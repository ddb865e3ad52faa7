const assert = require("node:assert");
const test = require("node:test");
const { slug } = require("./slug.js");

test("joins words", () => assert.equal(slug("Night Herd"), "night-herd"));
test("drops a comma", () => assert.equal(slug("Sheep, counted"), "sheep-counted"));
test("ends in a word", () => assert.equal(slug("Good night!"), "good-night"));
