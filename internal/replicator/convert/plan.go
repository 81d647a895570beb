// Package convert builds the SQL with which ClickHouse parses input into a
// table's columns without silently changing a value.
//
// By default ClickHouse wraps an integer that overflows, truncates a Decimal and
// parses 01/02/2024 as 1 February. Such columns are therefore parsed as wider
// types, then converted by expressions that throw.
package convert

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
	"github.com/typehouse/typehouse/internal/schema"
)

// Input describes the data that a Plan parses.
type Input struct {
	// Delimited is CSV or TSV, and Typed is Parquet. Input that is neither is JSON.
	Delimited, Typed bool
	// Binary allows strings that are not UTF-8.
	Binary bool
	// Unquoted rejects a string that is enclosed in double quotes.
	Unquoted bool
	// IntegersAsText parses integers as strings. It is slower, but accepts 2.0 and 1e3, and its errors name the value.
	IntegersAsText bool
	// TextColumns names the columns for which Typed input has strings or fractional numbers.
	TextColumns []string
}

// Plan holds the parts of a SELECT that parses and converts input.
type Plan struct {
	// Structure is the quoted structure argument of a table function.
	Structure string
	// SelectList has one expression for each column, in order.
	SelectList string
	// Filter is a WHERE condition that skips the rows of Delimited input in which every field is empty.
	Filter string
}

var (
	integerType = regexp.MustCompile(`^U?Int(8|16|32|64)$`)
	timeType    = regexp.MustCompile(`^(?:Date|Date32|DateTime|DateTime64)(?:\((\d)?(?:, )?('.*')?\))?$`)
	// scalarType matches the types that can be Nullable.
	scalarType = regexp.MustCompile(`^(U?Int|Float|BFloat|Decimal|Bool|String|FixedString|Date|Time|UUID|IPv|Enum)`)
)

// unambiguousTime matches a timestamp that starts with its year, is Unix time, or has a month name and a four-digit year.
const unambiguousTime = `^\s*(\d{4}[-/.]\d\d?[-/.]\d|\d{8}|\d{4}.?[A-Za-z]{3}|.*(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d{4})`

// NewPlan returns the Plan that converts input to columns.
func NewPlan(columns []db.Column, input Input) Plan {
	var structure, selectList, nonEmptyConditions []string
	for _, c := range columns {
		name, t := schema.QuoteIdentifier(c.Name), sqltext.ParseType(c.Type)
		// With insert_null_as_default, a NULL in a non-nullable column becomes the column's default.
		nullIsDefault := !t.Nullable && scalarType.MatchString(t.Name) && (c.Default != "" || input.Delimited)
		t.Nullable = t.Nullable || nullIsDefault
		typ, value := converter{Input: input, column: c.Name}.convertValue(t, name)
		switch {
		case c.Default != "" && !nullIsDefault:
			typ += " DEFAULT " + c.Default
			nonEmptyConditions = append(nonEmptyConditions, fmt.Sprintf("toString(%s) != toString(%s)", name, c.Default))
		case t.Nullable:
			nonEmptyConditions = append(nonEmptyConditions, "isNotNull("+name+")")
		default:
			nonEmptyConditions = append(nonEmptyConditions, fmt.Sprintf("toString(%[1]s) != toString(defaultValueOfArgumentType(%[1]s))", name))
		}
		structure, selectList = append(structure, name+" "+typ), append(selectList, value)
	}
	filter := "1"
	if input.Delimited && len(columns) > 1 {
		filter = strings.Join(nonEmptyConditions, " OR ")
	}
	return Plan{schema.QuoteLiteral(strings.Join(structure, ", ")), strings.Join(selectList, ", "), filter}
}

// converter builds the expressions for a column, or for an element nested depth levels inside it.
type converter struct {
	Input
	column string
	depth  int
}

// convertValue returns the type to parse source as, and the expression that converts it to t.
func (c converter) convertValue(t sqltext.Type, source string) (parsedType, value string) {
	isText := c.depth == 0 && slices.Contains(c.TextColumns, c.column)
	parsed := t
	value = source
	switch {
	case len(t.Elements) > 0:
		parsed.Text, value = c.convertNested(t, source)
	case integerType.MatchString(t.Name) && (isText || c.IntegersAsText && (c.depth == 0 || !c.Delimited)):
		parsed.Text, value = "String", c.convertIntegerText(t, source)
	case integerType.MatchString(t.Name):
		parsed.Text = "Int128"
		value = fmt.Sprintf("accurateCastOrNull(%s, '%s')", source, t.Name)
		value = c.buildGuard(fmt.Sprintf("isNotNull(%s) AND isNull(%s)", source, value), "a number that its type cannot hold", value)
	case t.Name == "Decimal" && (c.depth == 0 || !c.Delimited):
		parsed.Text = "String"
		value = fmt.Sprintf("accurateCastOrNull(%s, '%s')", source, t.Text)
		value = c.buildGuard(fmt.Sprintf("%s != '' AND (isNull(%s) OR isNull(toFloat64OrNull(%[1]s)) OR %[3]s != %s)", source, value, buildSignificantDigits(source), buildSignificantDigits("toString("+value+")")),
			"something other than a number that "+t.Text+" holds exactly", value)
	case t.Name == "Bool" && c.depth == 0 && c.Delimited:
		// ClickHouse's CSV reader rejects a quoted Bool.
		parsed.Text = "String"
		value = fmt.Sprintf("accurateCastOrNull(lower(%s), 'Bool')", source)
		value = c.buildGuard(fmt.Sprintf("%s != '' AND isNull(%s)", source, value), "something other than true or false", value)
	case timeType.MatchString(t.Text) && (!c.Typed || isText):
		parsed.Text, value = "String", c.convertTime(t, source)
	case t.Name == "String" && !c.Typed && !c.Binary:
		if c.Unquoted {
			value = c.buildGuard(fmt.Sprintf(`length(%[1]s) > 1 AND startsWith(%[1]s, '"') AND endsWith(%[1]s, '"')`, source),
				`a value in double quotes: set format: tsv to keep them, or format: csv and delimiter: "\t" to drop them`, value)
		}
		value = c.buildGuard("NOT isValidUTF8("+source+")", "text that is not UTF-8", value)
	}
	return parsed.String(), value
}

// convertIntegerText returns an expression that converts the string source to the integer type t, exactly.
func (c converter) convertIntegerText(t sqltext.Type, source string) string {
	text := fmt.Sprintf("trimBoth(ifNull(%s, ''))", source)
	if !c.Delimited {
		// ClickHouse's JSON parser reads a boolean as a number.
		text = fmt.Sprintf("transform(%s, ['true', 'false'], ['1', '0'], %[1]s)", text)
	}
	value := fmt.Sprintf("accurateCastOrNull(toInt256(toDecimal256OrNull(nullIf(%s, ''), 0)), '%s')", text, t.Name)
	isInvalid := fmt.Sprintf("%s != '' AND (isNull(%s) OR NOT match(%[1]s, %[3]s) OR %s != %s)", text, value,
		schema.QuoteLiteral(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`), buildSignificantDigits(text), buildSignificantDigits("ifNull(toString("+value+"), '')"))
	if !t.Nullable {
		value = "ifNull(" + value + ", 0)"
	}
	// throwIf accepts only a constant message, whereas the exception of toUInt8 quotes its argument.
	message := schema.QuoteLiteral(fmt.Sprintf("column %s has a number that %s cannot hold, or text: ", c.column, t.Name))
	return fmt.Sprintf("if(toUInt8(if(%s, concat(%s, left(%s, 40)), '0')) = 1, NULL, %s)", isInvalid, message, text, value)
}

var valueErrorPattern = regexp.MustCompile(`Cannot parse string '(column .*?)' as UInt8.*`)

// SimplifyError removes ClickHouse's wrapper text from the message of a Plan's integer conversion.
func SimplifyError(message string) string {
	if match := valueErrorPattern.FindStringSubmatch(message); match != nil {
		return match[1]
	}
	return message
}

// buildGuard returns an expression that throws if condition is true, and otherwise evaluates to value.
func (c converter) buildGuard(condition, description, value string) string {
	return fmt.Sprintf("if(throwIf(%s, %s), NULL, %s)", condition, schema.QuoteLiteral(fmt.Sprintf("column %s has %s", c.column, description)), value)
}

// buildSignificantDigits returns an expression for the digits of number, without leading and trailing zeros.
func buildSignificantDigits(number string) string {
	return fmt.Sprintf("trim(BOTH '0' FROM replaceRegexpAll(%s, '[eE].*|[^0-9]', ''))", number)
}

func (c converter) convertTime(t sqltext.Type, source string) string {
	match := timeType.FindStringSubmatch(t.Text)
	// With precision 0, a time before 1970 would be parsed as 1970.
	arguments := source + ", " + max(match[1], "1")
	if match[2] != "" {
		arguments += ", " + match[2]
	}
	parsed := "parseDateTime64BestEffortOrNull(" + arguments + ")"
	// The two substring comparisons let ISO 8601 values skip the regular expression.
	isInvalid := fmt.Sprintf("%[1]s != '' AND (isNull(%s) OR ((substring(%[1]s, 5, 1) != '-' OR substring(%[1]s, 8, 1) != '-') AND NOT match(%[1]s, %[3]s)))", source, parsed, schema.QuoteLiteral(unambiguousTime))
	if t.Name != "DateTime64" {
		parsed = "to" + t.Name + "(" + parsed + ")"
	}
	return c.buildGuard(isInvalid, "a date that is invalid, or ambiguous as 01/02/2024 is: write the year first, or read it into a String column", parsed)
}

func (c converter) convertNested(t sqltext.Type, source string) (parsedType, value string) {
	c.depth++
	var types, names, values []string
	for i, element := range t.Elements {
		name := fmt.Sprintf("_element_%d_%d", c.depth, i)
		if t.Name == "Tuple" {
			name = fmt.Sprintf("tupleElement(%s, %d)", source, i+1)
		}
		typ, value := c.convertValue(element, name)
		if t.Name == "Map" && i == 0 && value != name {
			value = "assumeNotNull(" + value + ")"
		}
		if element.Field != "" {
			typ = schema.QuoteIdentifier(element.Field) + " " + typ
		}
		types, names, values = append(types, typ), append(names, name), append(values, value)
	}
	parsedType, value = t.Name+"("+strings.Join(types, ", ")+")", strings.Join(values, ", ")
	switch {
	case slices.Equal(names, values):
		return parsedType, source
	case t.Name == "Array":
		return parsedType, fmt.Sprintf("arrayMap(%s -> %s, %s)", names[0], value, source)
	case t.Name == "Map":
		return parsedType, fmt.Sprintf("mapApply((%s) -> (%s), %s)", strings.Join(names, ", "), value, source)
	}
	// A missing element is parsed as NULL if it is a time or a Decimal.
	for i, element := range t.Elements {
		if !element.Nullable && scalarType.MatchString(element.Name) {
			values[i] = fmt.Sprintf("ifNull(%s, defaultValueOfTypeName(%s))", values[i], schema.QuoteLiteral(element.Text))
		}
	}
	return parsedType, "tuple(" + strings.Join(values, ", ") + ")"
}

// NewParserSettings returns settings under which ClickHouse accepts common
// variants of each format, and rejects values that it would otherwise alter.
func NewParserSettings(ignoreUnknownFields bool) db.Settings {
	return db.Settings{
		"date_time_input_format":                                "best_effort",
		"cast_string_to_date_time_mode":                         "basic",
		"date_time_overflow_behavior":                           "throw",
		"input_format_allow_errors_num":                         0,
		"input_format_allow_errors_ratio":                       0,
		"input_format_skip_unknown_fields":                      ignoreUnknownFields,
		"input_format_json_ignore_unknown_keys_in_named_tuple":  ignoreUnknownFields,
		"input_format_import_nested_json":                       1,
		"input_format_csv_allow_cr_end_of_line":                 1,
		"input_format_csv_skip_trailing_empty_lines":            1,
		"input_format_tsv_crlf_end_of_line":                     1,
		"input_format_tsv_empty_as_default":                     1,
		"input_format_tsv_skip_trailing_empty_lines":            1,
		"input_format_parquet_case_insensitive_column_matching": 1,
	}
}
