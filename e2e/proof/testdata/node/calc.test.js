const assert = require('node:assert');
const { test } = require('node:test');
const calc = require('./calc.js');

test('adds', () => assert.equal(calc.add(2, 2), 4));
test('adds zero', () => assert.equal(calc.add(2, 0), 2));
