const assert = require('node:assert');
const test = require('node:test');
const seconds = require('./seconds');

test('seconds', () => assert.equal(seconds('2m'), 120, 'wrong seconds'));
