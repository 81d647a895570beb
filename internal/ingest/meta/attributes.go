package meta

import (
	"bytes"
	"hash/maphash"
	"math"
	"strconv"
	"strings"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/schema"
)

// attributeType indexes schema.AttributeTypeNames.
type attributeType uint8

const (
	strType attributeType = iota
	intType
	doubleType
	boolType
	complexType
	attributeTypeCount
)

// maxRecentAttributes limits each list in Recorder.recentAttributes.
const maxRecentAttributes = 256

type keyID struct {
	name       string
	isResource bool
	valueType  attributeType
}

// key is what has been derived for one attribute key of a service.
type key struct {
	keyID
	service *service
	// values is nil once it has exceeded schema.MaxMetaValues.
	values           hashSet
	hasOmittedValues bool
}

// recentAttribute saves both map lookups for most attributes, because the rows of a block are
// sorted by service, and consecutive rows tend to have the same keys in the same order.
type recentAttribute struct {
	key *key
	// value is a copy of the latest value that key.values was searched for, or nil.
	value []byte
}

// recordAttributes reads the five attribute columns at c. It returns false if a key exceeds a limit.
func (r *Recorder) recordAttributes(s *service, isResource bool, c *rowbinary.Cursor) (isRecorded bool) {
	isRecorded = true
	for valueType := range attributeTypeCount {
		count := c.Len()
		if missingCount := min(count, maxRecentAttributes) - len(r.recentAttributes[valueType]); missingCount > 0 {
			r.recentAttributes[valueType] = append(r.recentAttributes[valueType], make([]recentAttribute, missingCount)...)
		}
		for position := range count {
			name, value := c.Bytes(), readValue(c, valueType)
			recent := &r.recentAttributes[valueType][position%maxRecentAttributes]
			k := recent.key
			if k == nil || k.service != s || k.isResource != isResource || k.name != string(name) {
				if k = s.keys[keyID{string(name), isResource, valueType}]; k == nil {
					k = r.addKey(s, keyID{string(name), isResource, valueType})
				}
				if k == nil {
					isRecorded = false
					continue
				}
				recent.key = k
			} else if k.values == nil || len(value) > 0 && bytes.Equal(value, recent.value) {
				continue
			}
			r.recordValue(k, value)
			if recent.value = recent.value[:0]; len(value) <= schema.MaxMetaValueLength {
				recent.value = append(recent.value, value...)
			}
		}
	}
	return isRecorded
}

// readValue returns the bytes of a scalar value, or the text of a complex one.
func readValue(c *rowbinary.Cursor, valueType attributeType) []byte {
	switch valueType {
	case strType:
		return c.Bytes()
	case boolType:
		return c.Raw(1)
	case complexType:
		text := c.Bytes()
		c.Bytes()
		return text
	default:
		return c.Raw(8)
	}
}

// addKey returns nil if the key exceeds a limit.
func (r *Recorder) addKey(s *service, id keyID) *key {
	if len(s.keys) >= maxNames || len(id.name) > maxNameLength {
		return nil
	}
	k := &key{keyID: id, service: s, values: hashSet{}}
	s.keys[id] = k
	r.cacheBytes += nodeBytes + len(id.name)
	r.addKeyRow(k, schema.KeyEntry, "")
	return k
}

func (r *Recorder) recordValue(k *key, value []byte) {
	if k.values == nil {
		return
	}
	if len(value) <= schema.MaxMetaValueLength {
		hash := maphash.Bytes(seed, value)
		if _, ok := k.values[hash]; ok {
			return
		}
		if len(k.values) < schema.MaxMetaValues {
			k.values[hash] = struct{}{}
			r.cacheBytes += hashBytes
			r.addKeyRow(k, schema.ValueEntry, formatValue(value, k.valueType))
			return
		}
		k.values = nil
		r.cacheBytes -= schema.MaxMetaValues * hashBytes
	}
	if !k.hasOmittedValues {
		k.hasOmittedValues = true
		r.addKeyRow(k, schema.ValuesOmittedEntry, "")
	}
}

func (r *Recorder) addKeyRow(k *key, entry schema.MetaEntry, value string) {
	scope := r.table.RecordScope
	if k.isResource {
		scope = schema.ResourceScope
	}
	r.addRow(metaRow{serviceID: k.service.serviceID, entry: entry, name: k.name, scope: scope, valueType: schema.AttributeTypeNames[k.valueType], value: value})
}

// formatValue returns a result of readValue as ClickHouse casts it to String, so that a fill derives equal rows.
func formatValue(value []byte, valueType attributeType) string {
	c := rowbinary.NewCursor(value)
	switch valueType {
	case intType:
		return strconv.FormatInt(c.Int64(), 10)
	case doubleType:
		return formatDouble(c.Float64())
	case boolType:
		return strconv.FormatBool(c.Bool())
	default:
		return string(value)
	}
}

var exponentReplacer = strings.NewReplacer("e+", "e", "e-0", "e-", "+inf", "inf")

func formatDouble(f float64) string {
	if magnitude := math.Abs(f); f == 0 || magnitude >= 1e-6 && magnitude < 1e21 {
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	return exponentReplacer.Replace(strings.ToLower(strconv.FormatFloat(f, 'e', -1, 64)))
}
