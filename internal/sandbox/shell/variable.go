package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// codeVariables lists the environment variables whose value is code, a command, or the place from
// which programs load code or settings that can name some.
const codeVariables = `
	PATH ENV BASH_ENV SHELLOPTS BASHOPTS PS4 PROMPT_COMMAND ZDOTDIR SHELL HOME XDG_CONFIG_HOME GCONV_PATH OPENSSL_CONF
	EDITOR VISUAL PAGER MANPAGER BROWSER LESSOPEN LESSCLOSE SSH_ASKPASS SUDO_ASKPASS RSYNC_RSH TAR_OPTIONS
	NODE_OPTIONS NODE_PATH BUN_OPTIONS
	PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONWARNINGS PYTHONINSPECT PYTHONBREAKPOINT PYTHONUSERBASE PYTEST_ADDOPTS PYTEST_PLUGINS
	PERL5OPT PERL5LIB PERLLIB PERL5DB RUBYOPT RUBYLIB GEM_PATH GEM_HOME BUNDLE_GEMFILE PHPRC PHP_INI_SCAN_DIR
	AWKPATH AWKLIBPATH R_PROFILE R_PROFILE_USER TCLLIBPATH
	JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS JAVA_OPTS JAVA_HOME CLASSPATH MAVEN_OPTS GRADLE_OPTS DOTNET_STARTUP_HOOKS
	CC CXX MAKEFLAGS MAKEFILES GOFLAGS RUSTC RUSTC_WRAPPER RUSTFLAGS
	GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_PAGER GIT_EXTERNAL_DIFF GIT_PROXY_COMMAND
	GIT_EXEC_PATH GIT_TEMPLATE_DIR GIT_DIR GIT_COMMON_DIR GIT_ALLOW_PROTOCOL`

// codePrefixes lists how the names of further such variables begin.
const codePrefixes = "LD_ DYLD_ BASH_FUNC_ GIT_CONFIG LUA_INIT LUA_PATH LUA_CPATH npm_config_ NPM_CONFIG_"

// ChoosesCode reports whether whoever sets an environment variable can have programs run their code.
func ChoosesCode(variable string) bool {
	for name := range strings.FieldsSeq(codeVariables) {
		if variable == name {
			return true
		}
	}
	for prefix := range strings.FieldsSeq(codePrefixes) {
		if strings.HasPrefix(variable, prefix) {
			return true
		}
	}
	return false
}

// isVariableName also accepts the names under which bash exports functions, which end in %%.
func isVariableName(name string) bool { return syntax.ValidName(strings.TrimSuffix(name, "%%")) }
