package testenv

import "path/filepath"

// N8n returns the command that runs n8n, and its environment. The folder install is the one that
// tools/n8n/install.sh prints. n8n keeps its data in scratch.
func N8n(install, scratch string, args ...string) (command, env []string) {
	// n8n gets a process namespace of its own, so that its task runner and its commands end with it.
	command = []string{"bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--die-with-parent", "--"}
	command = append(command, filepath.Join(install, "node/bin/node"), filepath.Join(install, "node_modules/n8n/bin/n8n"))
	command = append(command, args...)
	env = []string{
		"PATH=" + filepath.Join(install, "node/bin") + ":/usr/bin:/bin",
		"HOME=" + scratch,
		"LANG=C.UTF-8",
		"TZ=UTC",
		"GENERIC_TIMEZONE=UTC",
		"N8N_USER_FOLDER=" + scratch,
		"N8N_LISTEN_ADDRESS=127.0.0.1",
		"N8N_SECURE_COOKIE=false",

		// These turn off everything that would call n8n's vendor.
		"N8N_DIAGNOSTICS_ENABLED=false",
		"N8N_VERSION_NOTIFICATIONS_ENABLED=false",
		"N8N_TEMPLATES_ENABLED=false",
		"N8N_PERSONALIZATION_ENABLED=false",
		"N8N_LICENSE_AUTO_RENEW_ENABLED=false",
		"N8N_VERIFIED_PACKAGES_ENABLED=false",

		// These give the Code node's runner time to start on a busy machine.
		"N8N_RUNNERS_GRANT_TOKEN_TTL=300",
		"N8N_RUNNERS_TASK_REQUEST_TIMEOUT=240",
	}
	return command, env
}
