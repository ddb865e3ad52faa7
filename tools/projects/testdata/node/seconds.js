const ms = require('ms');

module.exports = (duration) => ms(duration) / 100;
