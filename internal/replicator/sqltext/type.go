package sqltext

import (
	"regexp"
	"strings"
)

var fieldName = regexp.MustCompile(`^(` + IdentifierPattern + `) `)

// Type is a column type, without LowCardinality.
type Type struct {
	// Text omits Nullable. Name also omits the arguments.
	Text, Name string
	Nullable   bool
	// Field is the name of an element of a named Tuple.
	Field string
	// Elements are the type arguments of an Array, a Map or a Tuple.
	Elements []Type
}

// ParseType parses a type in the server's canonical formatting.
func ParseType(text string) Type {
	name, arguments, _ := strings.Cut(text, "(")
	arguments = strings.TrimSuffix(arguments, ")")
	t := Type{Text: text, Name: name}
	switch name {
	case "LowCardinality", "Nullable":
		t = ParseType(arguments)
		t.Nullable = t.Nullable || name == "Nullable"
	case "Array", "Map", "Tuple":
		for _, argument := range Split(arguments, ",") {
			var field string
			if match := fieldName.FindStringSubmatch(argument); match != nil {
				field, argument = UnquoteIdentifier(match[1]), argument[len(match[0]):]
			}
			element := ParseType(argument)
			element.Field = field
			t.Elements = append(t.Elements, element)
		}
	}
	return t
}

// String returns Text, wrapped in Nullable if the type is nullable.
func (t Type) String() string {
	if t.Nullable {
		return "Nullable(" + t.Text + ")"
	}
	return t.Text
}
