// The reporter that `node --test` takes when it is given none, and its output is not a terminal.
'use strict';
const { spec, tap } = require('node:test/reporters');

module.exports = parseInt(process.versions.node) < 23 ? tap : spec;
