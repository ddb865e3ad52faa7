package web

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestValuesArePutIntoWords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := time.Now()
		for _, test := range []struct{ got, want string }{
			{formatRelativeTime(now.Add(-59 * time.Second)), "just now"},
			{formatRelativeTime(now.Add(time.Second)), "in 1 min"},
			{formatRelativeTime(now.Add(-47 * time.Hour)), "47 h ago"},
			{formatRelativeTime(now.Add(72 * time.Hour)), "in 3 days"},
			{formatDuration(now.Add(-1500*time.Millisecond), time.Time{}), "1.5 s"},
			{formatDuration(now, now.Add(61*time.Minute)), "1 h 1 min"},
			{formatDuration(now, now.Add(-time.Second)), "0 ms"},
			{formatCount(1, "file"), "1 file"},
			{formatCount(int64(1234567), "token"), "1,234,567 tokens"},
			{formatDollars(0.0042), "$0.0042"},
			{formatDollars(0), "$0.00"},
			{capitalize("élan"), "Élan"},
			{truncate("ééééé", 4), "ééé…"},
			{showInvisibleInLines("a\u202e\r\n\tb\u3164\u0085"), "a‹U+202E›\n\tb‹U+3164›‹U+0085›"},
		} {
			if test.got != test.want {
				t.Errorf("got %q, want %q", test.got, test.want)
			}
		}
	})
}
