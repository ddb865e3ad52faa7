// Every Node.js process of a check loads this. In Jest, Vitest and Mocha it adds a reporter.
'use strict';
const fs = require('fs');
const path = require('path');

/** @param {string[]} options They go last, but before a "--". */
function addOptions(...options) {
  const end = process.argv.indexOf('--');
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

/** @param {string} option */
function hasOption(option) {
  return process.argv.some((argument) => argument === option || argument.startsWith(option + '='));
}

/** @param {string} option The runner's option for a pattern of titles. It is given if only some tests matter. */
function chooseTests(option) {
  const titles = path.join(__dirname, 'titles');
  if (fs.existsSync(titles) && !hasOption(option) && !hasOption('-t')) {
    addOptions(option + '=' + fs.readFileSync(titles, 'utf8'));
  }
}

// The reporter is added once Jest has read its settings, since an option would replace the project's
// own reporters. That also serves the tools that start Jest from their code.
function hookJest() {
  const Module = require('module');
  const load = Module._load;
  Module._load = function (request, ...others) {
    const loaded = load.call(this, request, ...others);
    if (request !== 'jest-config' || process.env.JEST_WORKER_ID) {
      return loaded;
    }
    const readConfigs = (...args) => {
      const settings = loaded.readConfigs(...args);
      return settings.then ? settings.then(withJestReporter) : withJestReporter(settings);
    };
    return { ...loaded, readConfigs };
  };
}

/** @param {{globalConfig: {reporters?: unknown[]}}} settings */
function withJestReporter(settings) {
  const { globalConfig } = settings;
  const reporters = [...(globalConfig.reporters ?? [['default', {}]]), [path.join(__dirname, 'jest-reporter.cjs'), {}]];
  return { ...settings, globalConfig: Object.freeze({ ...globalConfig, reporters }) };
}

// Reports an assertion that the code under test has made unable to fail.
function checkAssertions() {
  const assert = require('assert');
  const falseClaims = { ok: [false], equal: [0, 1], strictEqual: [0, 1], deepEqual: [0, 1], deepStrictEqual: [0, 1], throws: [() => {}] };
  for (const methods of [assert, assert.strict]) {
    for (const [name, args] of Object.entries(falseClaims)) {
      try {
        methods[name](...args);
      } catch {
        continue;
      }
      fs.appendFileSync(path.join(__dirname, 'events'), JSON.stringify({ disabled: 'assert.' + name }) + '\n');
    }
  }
}

// Vitest's reporter interface changes between versions, and its JUnit reporter does not.
function hookVitest() {
  chooseTests('--testNamePattern');
  if (!hasOption('--reporter')) {
    addOptions('--reporter=default');
  }
  if (!hasOption('--outputFile') && !hasOption('--outputFile.junit')) {
    addOptions('--reporter=junit', '--outputFile.junit=' + path.join(__dirname, 'junit.xml'));
  }
}

/**
 * Mocha takes only one reporter, so this listens to its runner.
 * @param {string} folder Mocha's installation.
 */
function hookMocha(folder) {
  const report = require('./report.cjs');
  const mocha = require(folder);
  const { prototype } = mocha.Runner ?? mocha.default.Runner;
  const run = prototype.run;
  prototype.run = function (...args) {
    this.on('end', checkAssertions);
    this.on('pass', (test) => report(test.file, test.titlePath(), 'passed'));
    this.on('pending', (test) => report(test.file, test.titlePath(), 'skipped'));
    this.on('fail', (test, error) => report(test.file, test.type === 'test' ? test.titlePath() : [], 'failed', String(error?.stack)));
    return run.apply(this, args);
  };
}

const script = process.argv[1] && fs.existsSync(process.argv[1]) ? fs.realpathSync(process.argv[1]) : '';
if (process.env.NODE_TEST_CONTEXT) {
  process.on('exit', checkAssertions);
}
if (script.includes('/node_modules/')) {
  hookJest();
}
if (/\/jest(-cli)?\/bin\/jest\.js$/.test(script)) {
  chooseTests('--testNamePattern');
}
if (script.endsWith('/vitest/vitest.mjs')) {
  hookVitest();
}
if (/\/mocha\/bin\/_?mocha(\.js)?$/.test(script)) {
  hookMocha(path.dirname(path.dirname(script)));
}
