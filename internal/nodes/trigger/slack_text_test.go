package trigger

import (
	"fmt"
	"testing"

	"github.com/nightherd-dev/nightherd/internal/node"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func TestASlackMessageIsReadAsItWasTyped(t *testing.T) {
	for text, plain := range map[string]string{
		"<@UBOT> is a &lt; b &amp;&amp; c &gt; d?":                       "is a < b && c > d?",
		"<@UBOT>: what is &amp;lt;?":                                     "what is &lt;?",
		"ask <@U1|ann> or <@U2> in <#C1|dev>, <!here>":                   "ask @ann or @U2 in #dev, @here",
		"see <http://setup.py|setup.py> and <https://a.test/?b&amp;c>":   "see setup.py and https://a.test/?b&c",
		"<https://a.test/x|the page>, <mailto:ann@a.test|ann@a.test>, <": "the page (https://a.test/x), ann@a.test, <",
	} {
		want(t, text, plainSlackText(node.Args{Object: value.NewObject("type", "app_mention", "text", text)}), plain)
	}
}

func TestAnEditedSlackMessageStartsNoSecondRun(t *testing.T) {
	send := func(kind, id, event string) node.Delivery {
		hook := newListener(t, Slack(nil), `{"trigger": ["`+kind+`"]}`, "signatureSecret", "secret")
		now := fmt.Sprint(hook.now.Unix())
		body := `{"event_id": "` + id + `", "event": {"channel": "C1", "user": "U1", ` + event + `}}`
		return hook.post(body, "X-Slack-Request-Timestamp", now, "X-Slack-Signature", "v0="+sign("secret", []byte("v0:"+now+":"+body)))
	}
	first := send("app_mention", "Ev1", `"type": "app_mention", "ts": "1.000001"`)
	edited := send("app_mention", "Ev2", `"type": "app_mention", "ts": "1.000001", "edited": {"ts": "2.000000"}`)
	other := send("app_mention", "Ev3", `"type": "app_mention", "ts": "1.000002"`)
	if first.Key == "" || edited.Key != first.Key || other.Key == first.Key {
		t.Errorf("the keys are %q, %q after an edit, and %q for another message", first.Key, edited.Key, other.Key)
	}
	const changed = `"type": "message", "subtype": "message_changed", "message": {"user": "U1"}`
	want(t, "an edit", outcome(send("message", "Ev4", changed)), "200")
	want(t, "an edit, for any event", send("any_event", "Ev4", changed).Key, "Ev4")
}
