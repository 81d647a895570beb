// Package encode turns pdata into rows, on arrival. Each function writes its
// part's values in the order in which package schema declares the columns.
package encode

import (
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"

	"github.com/typehouse/typehouse/internal/codec/otlpjson"
	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

const (
	// MaxRecordSize limits an encoded span, point or log record.
	MaxRecordSize = 16 << 20
	// MaxSharedSize limits each resource, scope and metric description.
	MaxSharedSize = 1 << 20
	// MaxRepeatedSize limits the shared parts of a request, counted once for each
	// item, as the server stores them. Above it, the largest ones are rejected.
	MaxRepeatedSize = 1 << 30
	// minSharedLimit is the size up to which a shared part is never rejected.
	minSharedLimit = 16 << 10
)

// Owner is a row's tenant and its retention in days; 0 is unlimited.
type Owner struct {
	Tenant        string
	RetentionDays uint16
	// RollupDays is 0 if points are not rolled up.
	RollupDays uint16
}

// Policy is the configuration that applies to one request.
type Policy struct {
	// Owner returns false if the resource has no tenant.
	Owner      func(pcommon.Resource) (Owner, bool)
	RecordMeta func(scope, metric string) bool
	Now        time.Time
}

type encoder struct {
	Policy
	out   rowbinary.Buffer
	items int
	drops Drops

	// sharedLimit is the size limit of each shared part of this request.
	sharedLimit int
	// sharedSizes is the size of the current shared parts, and repeatedSize their sum over all items so far.
	sharedSizes  [schema.SharedPartCount]int
	repeatedSize int

	owner Owner
	// retentionCutoff is the earliest time that is still within the retention.
	retentionCutoff pcommon.Timestamp
	// exceedsDepth is set when the open entry has a value that exceeds the nesting limit.
	exceedsDepth bool
	// isHashing enables the attribute hashes that a series id needs.
	isHashing bool

	attrs   attributes
	events  [attributeColumns]rowbinary.Buffer
	times   exactTimes
	json    otlpjson.Encoder
	scratch []byte
	hashed  rowbinary.Buffer
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func encodeRequest[T any](data T, p Policy, write func(*encoder, T)) (batch.Request, Drops) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.reset(p, MaxSharedSize)
	write(e, data)
	if e.repeatedSize > MaxRepeatedSize {
		// An item has at most this many parts of unbounded size: resource, scope, metric name and description.
		const partsPerItem = 4
		e.reset(p, max(MaxRepeatedSize/partsPerItem/e.items, minSharedLimit))
		write(e, data)
	}
	e.Policy = Policy{}
	return batch.Request{Entries: slices.Clone(e.out), ItemCount: e.items}, e.drops
}

func (e *encoder) reset(p Policy, sharedLimit int) {
	e.Policy, e.out, e.items, e.drops, e.isHashing = p, e.out[:0], 0, Drops{}, false
	e.sharedLimit, e.sharedSizes, e.repeatedSize = sharedLimit, [schema.SharedPartCount]int{}, 0
}

// closeShared is closeEntry for a resource, a scope, or a metric's name or description.
func (e *encoder) closeShared(part schema.Part, start int) Cause {
	e.sharedSizes[part] = len(e.out) - start
	return e.closeEntry(start, e.sharedLimit)
}

func (e *encoder) openEntry(part schema.Part) (start int) {
	e.exceedsDepth = false
	e.times.reset()
	return batch.OpenEntry(&e.out, part)
}

// closeEntry ends an entry, or removes it and returns the cause.
func (e *encoder) closeEntry(start, limit int) Cause {
	cause := accepted
	if size := batch.CloseEntry(e.out, start); e.exceedsDepth {
		cause = TooDeep
	} else if size > limit {
		cause = TooLarge
	}
	if cause != accepted {
		e.out = e.out[:start]
	}
	return cause
}

// countItem counts an item as accepted or dropped.
func (e *encoder) countItem(cause Cause, name string) {
	if cause == accepted {
		e.items++
		for _, size := range &e.sharedSizes {
			e.repeatedSize += size
		}
	} else {
		e.drops.add(cause, 1, name)
	}
}

func (e *encoder) isExpired(t pcommon.Timestamp) bool { return t < e.retentionCutoff }

func (e *encoder) writeOwner(part schema.Part, days uint16) {
	start := e.openEntry(part)
	e.out.Text(e.owner.Tenant)
	e.out.Uint16(days)
	batch.CloseEntry(e.out, start)
	e.retentionCutoff = 0
	if days > 0 {
		e.retentionCutoff = pcommon.Timestamp(max(0, e.Now.Unix()-int64(days)*86400)) * pcommon.Timestamp(time.Second)
	}
}

// writeResource writes the owner and the resource. The hash is valid only if isHashing.
func (e *encoder) writeResource(r pcommon.Resource, schemaURL string) (hash uint64, _ Cause) {
	var ok bool
	if e.owner, ok = e.Owner(r); !ok {
		return 0, NoTenant
	}
	e.writeOwner(schema.OwnerPart, e.owner.RetentionDays)

	start := e.openEntry(schema.ResourcePart)
	e.scratch = e.scratch[:0]
	if name, ok := r.Attributes().Get("service.name"); ok && !otlpjson.ExceedsMaxDepth(name) {
		e.scratch = e.json.AppendText(e.scratch, name)
	}
	e.out.Bytes(e.scratch)
	sum := e.writeTypedAttributes(r.Attributes())
	rest := len(e.out)
	e.out.Uint32(r.DroppedAttributesCount())
	e.out.Text(schemaURL)
	e.scratch = otlpjson.AppendEntityRefs(e.scratch[:0], entity.ResourceEntityRefs(r))
	e.out.Bytes(e.scratch)
	return e.hashPart(sum, e.out[rest:], nil), e.closeShared(schema.ResourcePart, start)
}

func (e *encoder) writeScope(s pcommon.InstrumentationScope, schemaURL string) (hash uint64, _ Cause) {
	start := e.openEntry(schema.ScopePart)
	first := len(e.out)
	e.out.Text(s.Name())
	e.out.Text(s.Version())
	before := len(e.out)
	sum := e.writeJSONAttributes(s.Attributes())
	after := len(e.out)
	e.out.Uint32(s.DroppedAttributesCount())
	e.out.Text(schemaURL)
	return e.hashPart(sum, e.out[first:before], e.out[after:]), e.closeShared(schema.ScopePart, start)
}

// writeScopeIfAccepted writes a scope unless its resource was rejected, and returns the cause
// for which their items are dropped, if any.
func (e *encoder) writeScopeIfAccepted(resource Cause, s pcommon.InstrumentationScope, schemaURL string) (hash uint64, _ Cause) {
	if resource != accepted {
		return 0, resource
	}
	return e.writeScope(s, schemaURL)
}

func (e *encoder) writeIDs(trace pcommon.TraceID, span pcommon.SpanID) {
	e.out.Raw(trace[:])
	e.out.Raw(span[:])
}
