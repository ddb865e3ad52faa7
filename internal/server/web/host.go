package web

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution/store"
	"github.com/nightherd-dev/nightherd/internal/security/credential"
	"github.com/nightherd-dev/nightherd/internal/value"
)

func (v *visit) credentials() error { return v.showCredentials(http.StatusOK, "") }

// showCredentials never fills a field in, so no value comes back to a browser.
func (v *visit) showCredentials(status int, problem string) error {
	list, err := v.Vault.List(v.ctx)
	if err != nil {
		return err
	}
	d := data{"List": list, "Types": credential.TypeNames(), "Name": v.r.FormValue("name"), "Problem": problem}
	if t, err := credential.FindType(v.r.FormValue("type")); err == nil {
		d["Type"] = t
	}
	return v.render(status, "credentials", "Credentials", d)
}

func (v *visit) putCredential() error {
	c, given := credential.Credential{Name: strings.TrimSpace(v.text("name")), Type: v.text("type")}, &value.Object{}
	t, err := credential.FindType(c.Type)
	for _, f := range t.Fields {
		if text := v.text("field." + f.Name); text != "" {
			given.Set(f.Name, text)
		}
	}
	if err == nil {
		err = credential.CheckName(c.Name)
	}
	if err == nil {
		c.Fields, err = t.Check(given)
	}
	if err != nil {
		return v.showCredentials(v.explain(invalid(err)))
	}
	if err := v.Vault.Set(v.ctx, c); err != nil {
		return err
	}
	return v.goTo("/ui/credentials")
}

func (v *visit) deleteCredential() error {
	name := v.text("name")
	if err := credential.CheckName(name); err != nil {
		return invalid(err)
	} else if found, err := v.Vault.Delete(v.ctx, name); err != nil {
		return err
	} else if !found {
		return fmt.Errorf("credential %q: %w", name, store.ErrNotFound)
	}
	return v.goTo("/ui/credentials")
}

func (v *visit) workers() error {
	list, err := v.Executions.Workers(v.ctx)
	if err != nil {
		return err
	}
	return v.show("workers", "Workers", data{"List": list})
}

// Finding is one line of the doctor's report. Its grade is ok, note or FAIL.
type Finding struct{ Grade, Subject, Text, Remedy string }

type checkup struct {
	At       time.Time
	Findings []Finding
}

func (v *visit) doctor() error { return v.show("doctor", "Doctor", data{"Checkup": v.checkup.Load()}) }

// examine starts programs, so it is done only when asked for, and one at a time.
func (v *visit) examine() error {
	v.examining.Lock()
	defer v.examining.Unlock()
	if findings := v.Doctor(v.ctx); v.ctx.Err() == nil {
		v.checkup.Store(&checkup{time.Now(), findings})
	}
	return v.goTo("/ui/doctor")
}
