// A reporter for Jest. It prints nothing.
'use strict';
const report = require('./report.cjs');

module.exports = class Reporter {
  /**
   * @param {unknown} _test
   * @param {any} file The results of one file.
   */
  onTestResult(_test, file) {
    if (file.testExecError) {
      report(file.testFilePath, [], 'failed', file.failureMessage ?? file.testExecError.message);
    }
    for (const test of file.testResults) {
      const status = test.status === 'passed' || test.status === 'failed' ? test.status : 'skipped';
      report(file.testFilePath, [...test.ancestorTitles, test.title], status, test.failureMessages.join('\n'));
    }
  }
};
