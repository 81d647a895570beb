package ingest

import (
	"sync"
	"uuid"
)

// failureSet has the id of each batch whose latest attempt failed. uuid.Nil stands
// for a failure that no batch retries, which the next successful write clears.
type failureSet struct {
	// onChange receives an error when the first batch fails, and nil when the last recovers.
	onChange func(error)

	mutex sync.Mutex
	ids   map[uuid.UUID]struct{}
}

// set records the result of a batch's latest attempt.
func (s *failureSet) set(id uuid.UUID, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	wasFailing := len(s.ids) > 0
	if err == nil {
		delete(s.ids, id)
	} else {
		s.ids[id] = struct{}{}
	}
	if isFailing := len(s.ids) > 0; isFailing != wasFailing {
		s.onChange(err)
	}
}
