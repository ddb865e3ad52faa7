package agent

import (
	"os"
	"strings"
)

// dotenvLine captures a name, and then its value in single quotes, in double quotes or bare.
var dotenvLine = lazyRegexp(`\A(?:export\s+)?(\w+)\s*=\s*(?:'([^']*)'|"([^"]*)"|([^\s#]\S*))?`)

// parseDotenv returns the variables of a .env file. A value is one word, or is quoted on one line.
// Outside single quotes it may refer to an earlier variable or to the environment, as in ${NAME}.
func parseDotenv(file string) map[string]string {
	variables := map[string]string{}
	lookUp := func(name string) string {
		if v, set := variables[name]; set {
			return v
		}
		return os.Getenv(name)
	}
	for line := range strings.Lines(file) {
		match := dotenvLine().FindStringSubmatch(strings.TrimSpace(line))
		if match != nil {
			variables[match[1]] = match[2] + os.Expand(match[3]+match[4], lookUp)
		}
	}
	return variables
}
