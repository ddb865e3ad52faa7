package testenv

import "path/filepath"

// N8n returns the command that runs the n8n in install, which tools/n8n/install.sh prints,
// and its environment. It keeps its data in scratch.
func N8n(install, scratch string, args ...string) (command, env []string) {
	// In a PID namespace, so that its task runner and its commands end with it.
	command = append([]string{"bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--die-with-parent", "--",
		filepath.Join(install, "node/bin/node"), filepath.Join(install, "node_modules/n8n/bin/n8n")}, args...)
	return command, []string{
		"PATH=" + filepath.Join(install, "node/bin") + ":/usr/bin:/bin", "HOME=" + scratch, "LANG=C.UTF-8", "TZ=UTC", "GENERIC_TIMEZONE=UTC",
		"N8N_USER_FOLDER=" + scratch, "N8N_LISTEN_ADDRESS=127.0.0.1", "N8N_SECURE_COOKIE=false",
		// What would call its vendor.
		"N8N_DIAGNOSTICS_ENABLED=false", "N8N_VERSION_NOTIFICATIONS_ENABLED=false", "N8N_TEMPLATES_ENABLED=false",
		"N8N_PERSONALIZATION_ENABLED=false", "N8N_LICENSE_AUTO_RENEW_ENABLED=false", "N8N_VERIFIED_PACKAGES_ENABLED=false",
		// Time for the Code node's runner to start on a busy machine.
		"N8N_RUNNERS_GRANT_TOKEN_TTL=300", "N8N_RUNNERS_TASK_REQUEST_TIMEOUT=240",
	}
}
