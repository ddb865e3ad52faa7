const assert = require('node:assert');
const calc = require('./calc.js');

describe('calc', () => {
  it('adds', () => assert.equal(calc.add(2, 2), 4));
  it('adds zero', () => assert.equal(calc.add(2, 0), 2));
});
