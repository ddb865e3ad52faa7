// A reporter for `node --test`. It prints nothing.
'use strict';
const path = require('path');
const report = require('./report.cjs');

/** @param {AsyncIterable<{type: string, data: any}>} events */
module.exports = async function* reportTests(events) {
  // Tests start in the order of their definition, so the titles around one are the latest at each lower level.
  const titles = [];
  // What each file has printed explains a failure to load it.
  const printed = new Map();
  for await (const { type, data } of events) {
    if (type === 'test:stderr') {
      printed.set(data.file, ((printed.get(data.file) ?? '') + data.message).slice(0, 3000));
    }
    if (type === 'test:start') {
      titles.length = data.nesting;
      titles.push(data.name);
    }
    if (type !== 'test:pass' && type !== 'test:fail') {
      continue;
    }
    const failed = type === 'test:fail';
    const error = data.details?.error;
    const output = String(error?.cause?.stack ?? error?.message ?? '');
    const file = data.file?.replace(/^file:\/\//, '');

    // A file in which no test has reported is itself reported as a test.
    if (data.nesting === 0 && file && path.resolve(data.name) === path.resolve(file)) {
      if (failed) {
        report(file, [], 'failed', printed.get(data.file) ?? output);
      }
      continue;
    }
    if (data.details?.type === 'suite') {
      if (failed && error?.failureType !== 'subtestsFailed') {
        report(file, [], 'failed', output);
      }
      continue;
    }
    const skipped = data.skip !== undefined || data.todo !== undefined;
    const status = skipped ? 'skipped' : failed ? 'failed' : 'passed';
    report(file, [...titles.slice(0, data.nesting), data.name], status, output);
  }
};
