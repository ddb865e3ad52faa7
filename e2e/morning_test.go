//go:build browser

package e2e

import (
	"strings"
	"testing"

	nights "github.com/nightherd-dev/nightherd/internal/execution/night"
	"github.com/nightherd-dev/nightherd/internal/testenv"
	"github.com/nightherd-dev/nightherd/internal/testenv/standin"
)

// shopCheck runs each test script, and names them in JUnit's form.
const shopCheck = `status=0
{
echo '<testsuite name="shop">'
for script in tests/*_test.sh; do
  name=${script#tests/}
  if output=$(. ./$script 2>&1); then failure=; else failure="<failure>$output</failure>" status=1; fi
  echo "<testcase name=\"${name%_test.sh}\">$failure</testcase>"
done
echo '</testsuite>'
} > junit.xml
exit $status
`

// shopFunctions are for the first commit and for the agent. add writes a function of some length, with its test.
const shopFunctions = `
add() {
  { echo "# $1 prints its result."; echo "$1() {"; seq $2 | sed 's/.*/  step_&="$1"/'; echo '  echo ready'; echo '}'; } > lib/$1.sh
  echo ". ./lib/$1.sh; test \"\$($1)\" = ready || { echo \"$1 gave \$($1), want ready\"; exit 1; }" > tests/$1_test.sh
}
spoil() { sed -i 's/echo ready/echo nothing/' lib/$1.sh; }
`

// reportsCost ends a script in the agent's place. It goes on in the conversation that it is given.
const reportsCost = `
session=$(echo "$*" | sed -n 's/.*--resume[ =]\([^ ]*\).*/\1/p')
session=${session:-$(cat /proc/sys/kernel/random/uuid)}
echo '{"type": "assistant", "message": {"content": [{"type": "text", "text": "'"$answer"'"}]}}'
echo '{"type": "result", "subtype": "success", "result": "'"$answer"'", "session_id": "'$session'", "total_cost_usd": '$cost',' \
  '"usage": {"input_tokens": 41000, "output_tokens": 2300}}' | tr -d '\n'; echo
`

// shopAgent stands in for Claude Code. The cases for follow-ups come first, since their prompts may repeat the task.
const shopAgent = shopFunctions + `
prompt=$(cat) answer="It is done, with a test that fails without it."
case $prompt in
*"Round half up"*) add rounding 4; echo "# $*" | grep -o -e --resume > lib/resumed.sh; cost=0.9;;
*"On lib/"*) echo "$prompt" | sed 's/^/# /' > lib/asked.sh; cost=2.5;;
*"leap years"*) sed -i 's/echo nothing/echo ready/' lib/leap_year.sh; cost=0.38;;
*"time zones"*) add time_zone 11; cost=0.64;;
*"ISO weeks"*) add iso_week 23; cost=1.12;;
*"Round prices"*) answer="BLOCKED: Should half a cent round up, or to the nearest even cent?" cost=0.21;;
*"as CSV"*) add csv_export 38; echo "Use csv_export." > export.conf; cost=1.47;;
*"the basket"*) add basket_cache 17; spoil total; cost=1.83;;
*"postcodes"*) add postcode 8; cost=0.42;;
*"gift cards"*) add gift_card 54; sed -i '1s/.*/# Gift cards count too./' lib/total.sh; cost=2.31;;
*"coupons"*) add coupon 19; sed -i '1s/.*/# Coupons come off last./' lib/total.sh; cost=0.97;;
*"legacy"*) git rm -q tests/invoice_test.sh; spoil invoice; cost=0.55;;
*"Rename"*) echo "# The stock is counted daily." >> lib/invoice.sh; cost=0.19;;
*"payment calls"*) add retry 14; cost=0.73;;
*"old orders"*) answer="BLOCKED: After how many days does an order count as old?" cost=0.17;;
*"search results"*) add sort_results 6; cost=0.31;;
*"slow import"*) answer="I found nothing to speed up." cost=0.88;;
*"receipts"*) add receipt 27; cost=1.05;;
*"card numbers"*) add mask_card 3; cost=0.26;;
*"empty name"*) add empty_name 2; cost=0.22;;
*"Paginate"*) add paginate 21; cost=0.79;;
esac
` + reportsCost

const shopTasks = `- February is a day short in leap years
- The date parser drops time zones
- Support ISO weeks
- Round prices to whole cents
- Export orders as CSV
- Cache the basket between requests
- Accept postcodes without a space
- Pay with gift cards
- Let coupons stack
- Remove the legacy invoice format
- Rename the stock module's comments
- Retry failed payment calls
- Archive old orders
- Sort search results by price
- Speed up the slow import
- Send receipts in the customer's language, with their own currency and their own way of writing dates
- Mask card numbers in the log
- Refuse a product with an empty name
- Paginate the list of orders
- FORGE/example/shop/issues/404
`

// morning is a site after a night of 20 mixed tasks. A script stands in for the agent.
type morning struct {
	*site
	shop   repo
	forge  *standin.Forge
	report nights.Report
}

func newMorning(t *testing.T) morning {
	r := newSiteRepo(t)
	r.Write("test.sh", shopCheck)
	r.Write(".gitignore", "junit.xml\n")
	r.sh("rm value; mkdir lib tests\n" + shopFunctions + "add total 9; add invoice 5; add leap_year 3; spoil leap_year")
	r.commit()
	r.Fake("claude", shopAgent)
	r.Write(r.State+"/config.yaml", "budget: {daily: {usd: 50}}")

	m := morning{shop: r, forge: standin.NewForge(r.Home + "/forge")}
	forgeURL := r.Serve(m.forge)
	r.sh("git init -q --bare ../forge/example/shop.git; git push -q ../forge/example/shop.git main")
	r.sh("git remote add origin " + forgeURL + "/example/shop.git")
	r.SetCredential("github", "githubApi", map[string]string{"accessToken": standin.Secret, "server": forgeURL})

	tasks := r.Write(r.Home+"/tonight.md", strings.Replace(shopTasks, "FORGE", forgeURL, 1))
	r.Nightherd("fix", "--tasks", tasks, "--agent", "claude", "--verify", runTest, "--allow-failing", "*leap_year",
		"--attempts", "1", "--budget", "40", "--combine", "--json").WantCode(1).Decode(&m.report)
	m.site = startSite(t, r.Host, "--name", "barn")
	return m
}

// review returns the path of a task's review.
func (m morning) review(number int) string {
	return "/ui/executions/" + m.report.Tasks[number-1].Execution + "/review"
}

// The subtests share one night, and each goes on from where the one before has left it.
func TestBrowserDealsWithAWholeNight(t *testing.T) {
	m := newMorning(t)
	b := signedInTab(t, m.site)
	for _, subtest := range []struct {
		name string
		run  func(morning, tab)
	}{
		{"HomeOpensWithIt", morning.checkHome},
		{"EveryViewFits", morning.checkEveryView},
		{"TheReviewShowsTheProof", morning.checkProof},
		{"AFailedCheckHasNoTickAndNoResume", morning.checkFailedTask},
		{"AnAnswerGoesOnInTheConversation", morning.answer},
		{"AFollowUpHasItsLines", morning.followUp},
		{"APullRequestIsOpened", morning.openPullRequest},
		{"ItCanBeDismissed", morning.dismiss},
	} {
		t.Run(subtest.name, func(t *testing.T) {
			b.t, m.shop.t, m.t = t, t, t
			subtest.run(m, b)
		})
	}
}

func (m morning) checkHome(b tab) {
	b.see("h1", "Last night: 14 of 20 tasks passed")
	b.see("#night-cost", "$14.50")
	b.want(".tasks h2", "Needs an answer\nFailed\nStopped\nReady to merge\n")
	b.see("#ready li:nth-child(2)", "Passed", "The date parser drops time zones", "Proved by 1 test", "+16 −0", "$0.64")
	b.see("#ready", "No proof", "The check never opened export.conf")
	b.see("#blocked", "Should half a cent round up")
	b.see("#failed", "Unchanged", "These tests no longer run: invoice")
	b.see("#together", "13 changes", "git merge nightherd/combined-", "Left out 9 Let coupons stack", "conflicts with task 8")
	// The night's failures are shown once.
	b.want(".failures", "")
	b.press("#together h2 a")
	b.see(".changed summary", "lib/gift_card.sh", "lib/iso_week.sh")
}

func (m morning) checkProof(b tab) {
	b.open(m.review(1))
	b.see("#tests-fixed details", "leap_year", "leap_year gave nothing, want ready")
	b.open(m.review(5))
	b.see("#tests-added details", "csv_export", "lib/csv_export.sh")
	b.see("#unopened", "export.conf")
	b.see(`[data-path="export.conf"] .tag`, "Never opened")
	b.open(m.review(6))
	b.see("#tests-broken details", "total gave nothing, want ready")
	b.open(m.review(10))
	b.see("#tests-missing", "invoice")
}

func (m morning) checkFailedTask(b tab) {
	b.open(strings.TrimSuffix(m.review(6), "/review"))
	b.see(".timeline .bad", "Verify", "Best")
	b.see(".node.bad", "Verify")
	wantNoText(b.t, b.text(".node.good, .timeline .good"), "Verify", "Best", "Baseline")
	b.see("#no-resume", "would end the same way")
	b.want("#resume", "")
	// An error that is no verdict may pass.
	b.open(strings.TrimSuffix(m.review(20), "/review"))
	b.see("#resume", "Resume")
}

func (m morning) answer(b tab) {
	b.open("/ui/")
	b.fill("comment", "Round half up")
	const otherAnswer = `document.querySelector('[aria-label="Your answer to task 13"]').value`
	b.try(otherAnswer + ` = "Ninety"`)
	b.press("#blocked button")
	testenv.Await(b.t, "the other answer", func() bool { return b.try(otherAnswer) == "Ninety" })
	// The first review still has its form, which must not start a second agent.
	b.open(m.review(4))
	b.fill("comment", "Round half up")
	b.click("#follow-up")
	b.see("#reply [role=alert]", "has followed it up already")

	b.open("/ui/")
	b.see("#ready", "Round prices to whole cents")
	b.see(".heading", "$14.50, without its follow-ups")
	wantNoText(b.t, b.text("#blocked"), "Round prices")
	m.shop.want("git show $(git branch --list --format='%(refname)' 'nightherd/round-prices*'):lib/resumed.sh", "--resume")
}

func (m morning) followUp(b tab) {
	b.open(m.review(3))
	b.click(`[data-path="lib/iso_week.sh"] [data-n="7"]`)
	b.typeText("Name this step.")
	b.fill("comment", "Tidy it up.")
	b.press("#follow-up")
	b.see("#summary", "as a follow-up", "Succeeded")
	asked := m.shop.sh("git show " + *m.report.Tasks[2].Branch + ":lib/asked.sh")
	wantText(b.t, asked, "# Tidy it up.", "# On lib/iso_week.sh:7:\n# Name this step.")

	// The first review no longer has all that is on the branch.
	b.open(m.review(3))
	b.want("#open-pull-request", "")
	b.press("#later")
	b.see(".changed summary", "lib/asked.sh")
}

func (m morning) openPullRequest(b tab) {
	b.open(m.review(2))
	b.fill("base", "nowhere")
	b.click("#open-pull-request")
	b.see(".branch [role=alert]", "origin has no branch nowhere")
	m.shop.want(atForge+"branch --list 'nightherd/*'", "")

	b.fill("base", "main")
	b.press("#open-pull-request")
	b.see("#published a", "/example/shop/pull/1")
	pulls := m.forge.Pulls()
	if len(pulls) != 1 {
		b.t.Fatalf("got %d pull requests, want 1", len(pulls))
	}
	wantFields(b.t, pulls[0], object{"title": "The date parser drops time zones", "base.ref": "main"})
	wantFields(b.t, pulls[0], object{"head.sha": *m.report.Tasks[1].Commit})
	// This note is how `nightherd follow` finds the execution.
	m.shop.want("cat "+m.shop.State+"/executions/"+m.report.Tasks[1].Execution+"/pull-request-* | tail -c 2", "-1")
	wantText(b.t, pulls[0]["body"], "Added     time_zone")
	b.open("/ui/")
	b.see("#ready li:nth-child(2)", "Pull request")
}

func (m morning) dismiss(b tab) {
	b.open("/ui/")
	b.press("#dismiss-night")
	b.want(".tasks", "")
	wantNoText(b.t, b.text("#concerns"), "Cache the basket", "tasks passed")
	b.press(`.heading [href^="/ui/nights/"]`)
	b.see("h1", "15 of 20 tasks passed")
}
