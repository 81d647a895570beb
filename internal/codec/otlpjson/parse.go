package otlpjson

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"

	jsoniter "github.com/json-iterator/go"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"
)

// ParseValue reads what AppendValue wrote.
func ParseValue(data []byte, dest pcommon.Value) error {
	return parse(data, func(p parser) { p.readValue(dest) })
}

// ParseAttributes reads what AppendAttributes wrote.
func ParseAttributes(data []byte, dest pcommon.Map) error {
	return parse(data, func(p parser) { p.readKeyValues(dest) })
}

// ParseEntityRefs reads what AppendEntityRefs wrote.
func ParseEntityRefs(data []byte, dest entity.EntityRefSlice) error {
	return parse(data, func(p parser) {
		p.readArray(func() { p.readEntityRef(dest.AppendEmpty()) })
	})
}

// parser uses jsoniter because encoding/json replaces invalid UTF-8. The
// iterator bounds nesting, and keeps the first error.
type parser struct{ *jsoniter.Iterator }

func parse(data []byte, read func(parser)) error {
	if len(data) == 0 {
		return nil
	}
	p := parser{jsoniter.ConfigDefault.BorrowIterator(data)}
	defer jsoniter.ConfigDefault.ReturnIterator(p.Iterator)
	if read(p); p.Error != nil {
		return fmt.Errorf("stored OTLP/JSON: %w", p.Error)
	}
	return nil
}

func (p parser) readArray(element func()) {
	p.ReadArrayCB(func(*jsoniter.Iterator) bool { element(); return p.Error == nil })
}

func (p parser) readObject(member func(name string)) {
	p.ReadObjectCB(func(_ *jsoniter.Iterator, name string) bool { member(name); return p.Error == nil })
}

func (p parser) reportError(err error) {
	if err != nil {
		p.ReportError("value", err.Error())
	}
}

func (p parser) readValue(v pcommon.Value) {
	p.readObject(func(name string) {
		switch name {
		case "stringValue":
			v.SetStr(p.ReadString())
		case "intValue":
			n, err := strconv.ParseInt(p.ReadString(), 10, 64)
			p.reportError(err)
			v.SetInt(n)
		case "doubleValue":
			v.SetDouble(p.readDouble())
		case "nanBits":
			bits, err := strconv.ParseUint(p.ReadString(), 16, 64)
			p.reportError(err)
			v.SetDouble(math.Float64frombits(bits))
		case "boolValue":
			v.SetBool(p.ReadBool())
		case "bytesValue":
			raw, err := base64.StdEncoding.DecodeString(p.ReadString())
			p.reportError(err)
			v.SetEmptyBytes().FromRaw(raw)
		case "arrayValue":
			elements := v.SetEmptySlice()
			p.readObject(func(string) { p.readArray(func() { p.readValue(elements.AppendEmpty()) }) })
		case "kvlistValue":
			members := v.SetEmptyMap()
			p.readObject(func(string) { p.readKeyValues(members) })
		default:
			p.Skip()
		}
	})
}

func (p parser) readDouble() float64 {
	read := func() string { return string(p.ReadNumber()) }
	if p.WhatIsNext() == jsoniter.StringValue {
		read = p.ReadString
	}
	f, err := strconv.ParseFloat(read(), 64)
	p.reportError(err)
	if math.IsNaN(f) {
		return math.Float64frombits(quietNaN)
	}
	return f
}

func (p parser) readKeyValues(m pcommon.Map) {
	var members xpdata.MapBuilder
	p.readArray(func() {
		var key string
		p.readObject(func(name string) {
			switch name {
			case "key":
				key = p.ReadString()
			case "value":
				p.readValue(members.AppendEmpty(key))
			default:
				p.Skip()
			}
		})
	})
	members.UnsafeIntoMap(m)
}

func (p parser) readEntityRef(ref entity.EntityRef) {
	p.readObject(func(name string) {
		switch name {
		case "schemaUrl":
			ref.SetSchemaUrl(p.ReadString())
		case "type":
			ref.SetType(p.ReadString())
		case "idKeys":
			p.readArray(func() { ref.IdKeys().Append(p.ReadString()) })
		case "descriptionKeys":
			p.readArray(func() { ref.DescriptionKeys().Append(p.ReadString()) })
		default:
			p.Skip()
		}
	})
}
