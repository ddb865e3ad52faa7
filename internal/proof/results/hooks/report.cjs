// Reports one test's result to nightherd, as a line of JSON on the pipe beside this file.
'use strict';
const fs = require('fs');
const path = require('path');

// The kernel writes this much to a pipe in one piece.
const MAX_LINE_BYTES = 4096;
const startFolder = process.cwd();

/**
 * @param {string | undefined} file The test's file.
 * @param {string[]} titles Its groups and its own title, or nothing for a failure of the whole file.
 * @param {'passed' | 'failed' | 'skipped'} status
 * @param {string} [output]
 */
module.exports = function report(file, titles, status, output = '') {
  const suite = file ? path.relative(startFolder, file).slice(0, 200) : '';
  const name = titles.length > 0 ? [suite, ...titles].filter(Boolean).join(' > ').slice(0, 400) : '';
  let kept = output.replace(/\u001b\[[0-9;]*m/g, '').slice(0, 3000);
  const line = () => JSON.stringify({ name, suite, status, output: kept }) + '\n';
  while (kept !== '' && Buffer.byteLength(line()) > MAX_LINE_BYTES) {
    kept = kept.slice(0, kept.length / 2);
  }
  fs.appendFileSync(path.join(__dirname, 'events'), line());
};
