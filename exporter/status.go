package exporter

import (
	"errors"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
)

// errorSource is an independent reason for the exporter to be unhealthy.
type errorSource int

const (
	writeErrors errorSource = iota
	enqueueErrors
	migrationErrors
	backlogErrors
	errorSourceCount
)

// statusReporter reports a recoverable error to the Collector while any source has one.
type statusReporter struct {
	// host is set before the first call of set.
	host component.Host

	mutex     sync.Mutex
	errs      [errorSourceCount]error
	isStopped bool
}

// set reports whether the source went from failing to healthy or back.
func (s *statusReporter) set(source errorSource, err error) (changed bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	changed = (s.errs[source] == nil) != (err == nil)
	if s.errs[source] = err; !changed || s.isStopped {
		return changed
	}
	event := componentstatus.NewEvent(componentstatus.StatusOK)
	if joined := errors.Join(s.errs[:]...); joined != nil {
		event = componentstatus.NewRecoverableErrorEvent(joined)
	}
	componentstatus.ReportStatus(s.host, event)
	return true
}

// stop ends reporting, because the Collector allows no transition from Stopping to OK.
func (s *statusReporter) stop() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.isStopped = true
}
