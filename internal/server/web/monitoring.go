package web

import (
	"net/http"
	"time"

	"github.com/nightherd-dev/nightherd/internal/execution"
)

type workersPage struct {
	layout
	Workers []execution.Worker
}

func (s *Site) showWorkers(r *request) error {
	workers, err := s.Executions.Workers(r.Context())
	if err != nil {
		return err
	}
	return r.render(http.StatusOK, "workers.html", workersPage{layout: r.layout("Workers"), Workers: workers})
}

// Finding is one line of the doctor's report.
type Finding struct {
	// Grade is "ok", "note" or "FAIL".
	Grade         string
	Subject, Text string
	// Remedy says how to put it right. It may be empty.
	Remedy string
}

type doctorReport struct {
	At       time.Time
	Findings []Finding
}

type doctorPage struct {
	layout
	// Report is nil until someone has asked for the checks.
	Report *doctorReport
}

func (s *Site) showDoctor(r *request) error {
	return r.render(http.StatusOK, "doctor.html", doctorPage{layout: r.layout("Doctor"), Report: s.doctorReport.Load()})
}

// runDoctor does the checks. They start programs, so they run only when asked for, and one set at a time.
func (s *Site) runDoctor(r *request) error {
	s.doctorRunning.Lock()
	defer s.doctorRunning.Unlock()
	findings := s.Doctor(r.Context())
	// If the visitor has left, the checks were cut short and their findings would mislead.
	if r.Context().Err() == nil {
		s.doctorReport.Store(&doctorReport{At: time.Now(), Findings: findings})
	}
	return r.redirect("/ui/doctor")
}
