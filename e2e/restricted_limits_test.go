package e2e

import "testing"

func TestRestrictedModeCapsTheLimitsOfAStep(t *testing.T) {
	h := restrictedHost(t, "")
	greedy := isolated("true", object{"maxMemoryMB": 8192, "timeout": 7200})
	outcome := h.Run(greedy, "--restricted").WantCode(0, "only 4096 MiB of memory", "1h0m0s (restricted.timeoutSeconds)")
	wantFields(t, outcome.Item(), object{"sandbox.limits.memory.max": 4096 << 20})
	wantFields(t, h.Run(greedy).Item(), object{"sandbox.limits.memory.max": 8192 << 20})

	h.Write(h.State+"/config.yaml", "restricted: {timeoutSeconds: 0.05}")
	wantFields(t, h.Run(isolated("sleep 30", nil), "--restricted").Item(), object{"killReason": "timeout"})
}
