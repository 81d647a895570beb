// Package meta derives the rows of span_meta and log_meta from blocks of spans and log
// records. It caches what it has derived, so that a steady workload yields no rows.
package meta

import (
	"hash/maphash"
	"time"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

const (
	// maxNames limits the operations, and the keys, of one service and day. maxNameLength
	// limits the bytes of each. A row that exceeds either limit is left unrecorded.
	maxNames      = 2000
	maxNameLength = 1024

	// maxCacheBytes limits the estimated size of the cache, which is cleared when it is exceeded.
	maxCacheBytes = 32 << 20
	// hashBytes estimates the size of a hash in a set, and nodeBytes that of a service or a key.
	hashBytes, nodeBytes = 20, 250
)

var (
	// seed prevents one tenant from crafting values that collide.
	seed = maphash.MakeSeed()

	spanNameField = rowbinary.LocateField(schema.Spans, "span_name")
	spanKindField = rowbinary.LocateField(schema.Spans, "kind")
)

// Recorder derives the rows of one meta table. It is not safe for concurrent use.
type Recorder struct {
	table        *schema.SignalMeta
	recordsScope func(scopeName string) bool
	fields       struct{ tenant, retentionDays, serviceName, scopeName, resourceAttributes, attributes rowbinary.Field }

	services   map[serviceID]*service
	cacheBytes int
	// recentAttributes has the latest attribute of each type at each position in a row.
	recentAttributes [attributeTypeCount][]recentAttribute

	// pending has the derived rows that are not stored yet.
	pending []pendingRow
	// isInsertRequired is set if pending must be stored before any further span or log record.
	isInsertRequired bool
	// openBuffers maps each partition whose new values may wait in pending to the name of its buffer.
	openBuffers map[partition]string
}

// partition is the leading columns of a meta row.
type partition struct {
	tenant        string
	retentionDays uint16
	day           int32
}

type serviceID struct {
	partition
	name string
}

type hashSet map[uint64]struct{}

// service is what has been derived for one service and day.
type service struct {
	serviceID
	resources  hashSet
	operations map[operation]struct{}
	keys       map[keyID]*key
}

type operation struct {
	name string
	kind int32
}

// NewRecorder returns a Recorder for the instrumentation scopes that recordsScope selects.
func NewRecorder(table *schema.SignalMeta, recordsScope func(scopeName string) bool) *Recorder {
	r := &Recorder{table: table, recordsScope: recordsScope, services: map[serviceID]*service{}, openBuffers: map[partition]string{}}
	for column, field := range map[string]*rowbinary.Field{
		"tenant": &r.fields.tenant, "retention_days": &r.fields.retentionDays, "service_name": &r.fields.serviceName, "scope_name": &r.fields.scopeName,
		"resource_str_attributes": &r.fields.resourceAttributes, "str_attributes": &r.fields.attributes,
	} {
		*field = rowbinary.LocateField(table.Source, column)
	}
	return r
}

// ClearCache makes Record derive every row again. Pending rows are kept.
func (r *Recorder) ClearCache() {
	r.services, r.cacheBytes, r.recentAttributes = map[serviceID]*service{}, 0, [attributeTypeCount][]recentAttribute{}
}

// Record derives the rows that describe b, and returns schema.MetaStateColumn for each row of b.
// If IsInsertRequired is then true, the states are valid only once the pending rows are stored.
func (r *Recorder) Record(b batch.Block, now time.Time) (states []uint8) {
	if r.cacheBytes > maxCacheBytes {
		r.ClearCache()
	}
	type resourceRef struct{ owner, resource int32 }
	type resourceInfo struct {
		service    *service
		isRecorded bool
	}
	var (
		resources       = map[resourceRef]resourceInfo{}
		recordedScopes  = map[int32]bool{}
		currentResource resourceInfo
		currentRef      resourceRef
		currentScope    int32
		isScopeRecorded bool
	)
	states = make([]uint8, len(b.Rows))
	pendingCount := len(r.pending)
	for i := range b.Rows {
		row := &b.Rows[i]
		if scope := row.Shared[schema.ScopePart]; i == 0 || scope != currentScope {
			var isKnown bool
			if isScopeRecorded, isKnown = recordedScopes[scope]; !isKnown {
				isScopeRecorded = r.recordsScope(r.fields.scopeName.Seek(b.Parts[scope]).Text())
				recordedScopes[scope] = isScopeRecorded
			}
			currentScope = scope
		}
		if !isScopeRecorded {
			continue
		}
		if ref := (resourceRef{row.Shared[schema.OwnerPart], row.Shared[schema.ResourcePart]}); currentResource.service == nil || ref != currentRef {
			if currentRef, currentResource = ref, resources[ref]; currentResource.service == nil {
				currentResource.service = r.recordService(b.Parts[ref.owner], b.Parts[ref.resource], b.Day())
				currentResource.isRecorded = r.recordResource(currentResource.service, b.Parts[ref.resource])
				resources[ref] = currentResource
			}
		}
		s := currentResource.service
		isRecorded := r.recordAttributes(s, false, r.fields.attributes.Seek(row.Own))
		if (b.Table != schema.Spans || r.recordOperation(s, row.Own)) && isRecorded && currentResource.isRecorded {
			states[i] = schema.MetaStateRecorded
		}
	}
	if len(r.pending) > pendingCount && !r.isInsertRequired {
		for _, row := range r.pending[pendingCount:] {
			r.openBuffer(row.partition, now)
		}
	}
	return states
}

func (r *Recorder) recordService(owner, resource []byte, day int) *service {
	id := serviceID{
		partition{r.fields.tenant.Seek(owner).Text(), r.fields.retentionDays.Seek(owner).Uint16(), int32(day)},
		r.fields.serviceName.Seek(resource).Text(),
	}
	s := r.services[id]
	if s == nil {
		s = &service{serviceID: id, resources: hashSet{}, operations: map[operation]struct{}{}, keys: map[keyID]*key{}}
		r.services[id] = s
		r.cacheBytes += nodeBytes + len(id.tenant) + len(id.name)
		r.addRow(metaRow{serviceID: id, entry: schema.ServiceEntry})
	}
	return s
}

// recordResource returns false if a key exceeds a limit.
func (r *Recorder) recordResource(s *service, resource []byte) bool {
	hash := maphash.Bytes(seed, resource)
	if _, ok := s.resources[hash]; ok {
		return true
	}
	isRecorded := r.recordAttributes(s, true, r.fields.resourceAttributes.Seek(resource))
	if isRecorded && len(s.resources) < maxNames {
		s.resources[hash] = struct{}{}
		r.cacheBytes += hashBytes
	}
	return isRecorded
}

// recordOperation returns false if the span's operation exceeds a limit.
func (r *Recorder) recordOperation(s *service, span []byte) bool {
	name, kind := spanNameField.Seek(span).Bytes(), spanKindField.Seek(span).Int32()
	if _, ok := s.operations[operation{string(name), kind}]; ok {
		return true
	}
	if len(s.operations) >= maxNames || len(name) > maxNameLength {
		return false
	}
	o := operation{string(name), kind}
	s.operations[o] = struct{}{}
	r.cacheBytes += 2*hashBytes + len(name)
	r.addRow(metaRow{serviceID: s.serviceID, entry: schema.OperationEntry, name: o.name, kind: kind})
	return true
}
