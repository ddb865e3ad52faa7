package schedule

import (
	"strconv"
	"strings"
)

// This file rewrites what n8n and classic cron accept, and our library does not.

// expandName returns the fields that a name such as @daily stands for. Any other expression stays as it is.
func expandName(expression string) string {
	switch strings.ToLower(strings.TrimSpace(expression)) {
	case "@yearly", "@annually":
		return "0 0 1 1 *"
	case "@monthly":
		return "0 0 1 * *"
	case "@weekly":
		return "0 0 * * 0"
	case "@weekdays":
		return "0 0 * * 1-5"
	case "@weekends":
		return "0 0 * * 0,6"
	case "@daily", "@midnight":
		return "0 0 * * *"
	case "@hourly":
		return "0 * * * *"
	case "@minutely":
		return "* * * * *"
	case "@secondly":
		return "* * * * * *"
	}
	return expression
}

// dropLongSteps replaces each range whose step leads beyond its end by its first value. So */60, for
// minutes, becomes 0.
func dropLongSteps(fields []string) {
	bounds := [][2]int{{0, 59}, {0, 59}, {0, 23}, {1, 31}, {1, 12}, {0, 7}}
	bounds = bounds[len(bounds)-len(fields):]
	for i, field := range fields {
		ranges := strings.Split(field, ",")
		for j := range ranges {
			ranges[j] = dropLongStep(ranges[j], bounds[i][0], bounds[i][1])
		}
		fields[i] = strings.Join(ranges, ",")
	}
}

func dropLongStep(written string, first, last int) string {
	span, stepText, _ := strings.Cut(written, "/")
	step, err := strconv.Atoi(stepText)
	if err != nil {
		return written
	}
	from, to, hasEnd := strings.Cut(span, "-")
	if from != "*" {
		first, err = strconv.Atoi(from)
	}
	if hasEnd && err == nil {
		last, err = strconv.Atoi(to)
	}
	if err != nil || first > last || step <= last-first {
		return written
	}
	return strconv.Itoa(first)
}
