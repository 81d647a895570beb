// Package jaeger implements the trace format of Jaeger's JSON routes and the messages of its
// remote storage API, jaeger.storage.v2. It uses protowire directly: the messages are few and
// simple, and generated code would conflict in the protobuf registry with Jaeger's own
// components when a collector includes them.
package jaeger

import (
	"errors"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field is a decoded protobuf field. Scalar is set for the varint and fixed64 wire
// types, and Bytes for the length-delimited type.
type Field struct {
	FieldNumber protowire.Number
	Scalar      uint64
	Bytes       Message
}

// Message is a message in protobuf's wire format.
type Message []byte

var errMalformed = errors.New("the request is not valid protobuf")

// ForEachField calls visit for each field in wire order and stops at the first error.
func (m Message) ForEachField(visit func(Field) error) error {
	for len(m) > 0 {
		fieldNumber, wireType, size := protowire.ConsumeField(m)
		if size < 0 || !fieldNumber.IsValid() {
			return errMalformed
		}
		_, _, tagSize := protowire.ConsumeTag(m)
		f, value := Field{FieldNumber: fieldNumber}, m[tagSize:size]
		switch wireType {
		case protowire.VarintType:
			f.Scalar, _ = protowire.ConsumeVarint(value)
		case protowire.Fixed64Type:
			f.Scalar, _ = protowire.ConsumeFixed64(value)
		case protowire.BytesType:
			f.Bytes, _ = protowire.ConsumeBytes(value)
		}
		if err := visit(f); err != nil {
			return err
		}
		m = m[size:]
	}
	return nil
}

// AppendBytes appends a bytes field or a nested message.
func (m Message) AppendBytes(fieldNumber protowire.Number, value []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, fieldNumber, protowire.BytesType), value)
}

// AppendString appends a string field.
func (m Message) AppendString(fieldNumber protowire.Number, value string) Message {
	return m.AppendBytes(fieldNumber, []byte(value))
}

// AppendVarint appends a varint field.
func (m Message) AppendVarint(fieldNumber protowire.Number, value uint64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, fieldNumber, protowire.VarintType), value)
}

// AppendFixed64 appends a fixed64 field.
func (m Message) AppendFixed64(fieldNumber protowire.Number, value uint64) Message {
	return protowire.AppendFixed64(protowire.AppendTag(m, fieldNumber, protowire.Fixed64Type), value)
}

// parseTimestamp parses a google.protobuf.Timestamp. Jaeger sends Go's zero time for
// an unset bound, and it parses to the zero time.
func (m Message) parseTimestamp() (time.Time, error) {
	var seconds, nanos int64
	err := m.ForEachField(func(f Field) error {
		switch f.FieldNumber {
		case 1:
			seconds = int64(f.Scalar)
		case 2:
			nanos = int64(int32(f.Scalar))
		}
		return nil
	})
	return time.Unix(seconds, nanos).UTC(), err
}

// parseDuration parses a google.protobuf.Duration, which has the same fields as a
// Timestamp. It returns nil for zero, which means unset.
func (m Message) parseDuration() (*time.Duration, error) {
	t, err := m.parseTimestamp()
	if d := t.Sub(time.Unix(0, 0)); d != 0 {
		return &d, err
	}
	return nil, err
}
