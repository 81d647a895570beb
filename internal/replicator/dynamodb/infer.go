package dynamodb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/typehouse/typehouse/internal/replicator/db"
)

const maxSampleItems = 1000

// InferDDL returns a CREATE TABLE statement inferred from the first items of a Scan.
func (s *Source) InferDDL(ctx context.Context) (string, error) {
	d, err := s.describeTable(ctx)
	if err != nil {
		return "", err
	}
	samples, itemCount := map[string][]types.AttributeValue{}, 0
	var startKey item
	for hasMore := true; hasMore && itemCount < maxSampleItems; hasMore = len(startKey) > 0 {
		var page []item
		if page, startKey, err = s.scanPage(ctx, startKey); err != nil {
			return "", err
		}
		itemCount += len(page)
		for _, attributes := range page {
			for name, value := range attributes {
				samples[name] = append(samples[name], value)
			}
		}
	}
	var columns []db.Column
	for _, key := range d.keys {
		typ := "String"
		if slices.ContainsFunc(d.table.AttributeDefinitions, func(a types.AttributeDefinition) bool {
			return *a.AttributeName == key && a.AttributeType == types.ScalarAttributeTypeN
		}) {
			typ = inferNumberType(samples[key])
		}
		columns = append(columns, db.Column{Name: key, Type: typ})
		delete(samples, key)
	}
	sortingKey := "(" + db.QuoteColumnNames(columns) + ")"
	for _, name := range slices.Sorted(maps.Keys(samples)) {
		values := slices.DeleteFunc(samples[name], hasType[*types.AttributeValueMemberNULL])
		typ := findCommonType(values)
		if len(values) < itemCount && !strings.HasPrefix(typ, "Array") {
			typ = "Nullable(" + typ + ")"
		}
		columns = append(columns, db.Column{Name: name, Type: typ})
	}
	columns = append(columns, db.Column{Name: "_version", Type: "UInt64"}, db.Column{Name: "_deleted", Type: "UInt8"})
	return db.FormatCreateTable(cmp.Or(s.Table, *d.table.TableName), columns, "ReplacingMergeTree(_version, _deleted)", sortingKey), nil
}

func hasType[T types.AttributeValue](v types.AttributeValue) bool {
	_, ok := v.(T)
	return ok
}

func allMatch(values []types.AttributeValue, predicate func(types.AttributeValue) bool) bool {
	return len(values) > 0 && !slices.ContainsFunc(values, func(v types.AttributeValue) bool { return !predicate(v) })
}

// findCommonType returns a type that represents all values. It falls back to String, which stores any value, and
// a map as JSON.
func findCommonType(values []types.AttributeValue) string {
	var elements []types.AttributeValue
	switch {
	case allMatch(values, hasType[*types.AttributeValueMemberN]):
		return inferNumberType(values)
	case allMatch(values, hasType[*types.AttributeValueMemberBOOL]):
		return "Bool"
	case allMatch(values, isTimestamp):
		return "DateTime64(9, 'UTC')"
	case allMatch(values, func(v types.AttributeValue) bool {
		list, ok := listElements(v)
		elements = append(elements, list...)
		return ok && !slices.ContainsFunc(list, hasType[*types.AttributeValueMemberNULL])
	}):
		return "Array(" + findCommonType(elements) + ")"
	}
	return "String"
}

func isTimestamp(v types.AttributeValue) bool {
	text, ok := v.(*types.AttributeValueMemberS)
	if !ok {
		return false
	}
	t, err := time.Parse(time.RFC3339Nano, text.Value)
	return err == nil && time.Unix(0, t.UnixNano()).Equal(t)
}

// inferNumberType returns a type that represents values exactly, with spare precision for later items.
func inferNumberType(values []types.AttributeValue) string {
	const maxDecimalPrecision = 76
	integerDigits, fractionDigits, allInt64 := 0, 0, true
	for _, v := range values {
		number, ok := v.(*types.AttributeValueMemberN)
		if !ok {
			return "String"
		}
		normalized, err := normalizeNumber(number.Value)
		if err != nil || strings.Contains(normalized, "e") {
			return "String"
		}
		_, err = strconv.ParseInt(normalized, 10, 64)
		integerPart, fractionPart, _ := strings.Cut(strings.TrimPrefix(normalized, "-"), ".")
		integerDigits, fractionDigits, allInt64 = max(integerDigits, len(integerPart)), max(fractionDigits, len(fractionPart)), allInt64 && err == nil
	}
	switch scale := max(fractionDigits, maxNumberDigits); {
	case allInt64:
		return "Int64"
	case fractionDigits == 0:
		return "Int128"
	case integerDigits+scale <= maxDecimalPrecision:
		return fmt.Sprintf("Decimal(%d, %d)", maxDecimalPrecision, scale)
	}
	return "String"
}
