// Package schema declares each table once. DDL, the INSERT list, the layout of
// a queued row and the SELECT list all derive from these declarations. The
// package performs no I/O.
package schema

import (
	"fmt"
	"strings"
)

// Shape is the wire encoding of a type's values.
type Shape uint8

// The shapes that the write path can encode.
const (
	Fixed      Shape = iota + 1 // Width bytes
	Text                        // a length prefix and the bytes
	Dictionary                  // Text, sent as LowCardinality
	List                        // a length prefix and elements of Elems[0]
	Record                      // one value of each of Elems
	Optional                    // a null flag and, unless set, Width bytes
)

// Type is a ClickHouse type. SQL equals its name in system.columns.
type Type struct {
	SQL   string
	Shape Shape
	Width int
	Elems []Type
}

var (
	boolType            = newFixedType("Bool", 1)
	uint16Type          = newFixedType("UInt16", 2)
	uint32Type          = newFixedType("UInt32", 4)
	uint64Type          = newFixedType("UInt64", 8)
	int32Type           = newFixedType("Int32", 4)
	int64Type           = newFixedType("Int64", 8)
	float64Type         = newFixedType("Float64", 8)
	date32Type          = newFixedType("Date32", 4)
	dateTime64Type      = newFixedType("DateTime64(9, 'UTC')", 8)
	traceIDType         = newFixedType("FixedString(16)", 16)
	spanIDType          = newFixedType("FixedString(8)", 8)
	nullableFloat64Type = Type{SQL: "Nullable(Float64)", Shape: Optional, Width: 8}
	// stringType suits a column that is unique or mostly empty: the server uses sparse
	// serialization for the latter, which LowCardinality does not support.
	stringType         = Type{SQL: "String", Shape: Text}
	lowCardinalityType = Type{SQL: "LowCardinality(String)", Shape: Dictionary}
)

func newFixedType(sql string, width int) Type { return Type{SQL: sql, Shape: Fixed, Width: width} }

func newArrayType(element Type) Type {
	return Type{SQL: "Array(" + element.SQL + ")", Shape: List, Elems: []Type{element}}
}

// newEnumType numbers names from zero.
func newEnumType(names ...string) Type {
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = fmt.Sprintf("'%s' = %d", name, i)
	}
	return newFixedType("Enum8("+strings.Join(values, ", ")+")", 1)
}

// newTupleArrayType returns an array of tuples. SQL reads it like a Nested column
// (str_attributes.key), and it has one offsets stream instead of one per field.
func newTupleArrayType(fields ...Column) Type {
	tuple := Type{Shape: Record}
	fieldDefinitions := make([]string, len(fields))
	for i, f := range fields {
		tuple.Elems = append(tuple.Elems, f.Type)
		fieldDefinitions[i] = f.Name + " " + f.Type.SQL
	}
	tuple.SQL = "Tuple(" + strings.Join(fieldDefinitions, ", ") + ")"
	return newArrayType(tuple)
}
