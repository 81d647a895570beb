package reader

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
)

// filterNumber is the numeric value of a Filter.
type filterNumber struct {
	float float64
	// exact is the value without rounding, or nil if its magnitude exceeds that of every Int64.
	exact *big.Rat
	// isIntegerLiteral is set if the text is an Int64 without a fraction or an exponent.
	isIntegerLiteral bool
}

// parseNumber reports whether text is a number other than NaN.
func parseNumber(text string) (n filterNumber, ok bool) {
	if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
		return filterNumber{float64(integer), big.NewRat(integer, 1), true}, true
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(f) {
		return n, false
	}
	n.float = f
	if f == 0 {
		n.exact = new(big.Rat)
	} else if math.Abs(f) < 1e19 {
		n.exact, _ = new(big.Rat).SetString(text) // nil for an exponent that is too large to expand
	}
	return n, true
}

// bind binds an integer literal as Int64, so that values above 2^53 remain exact.
func (n filterNumber) bind(w *whereClause) string {
	if n.isIntegerLiteral {
		return w.bindInt(n.exact.Num().Int64())
	}
	return w.bindFloat(n.float)
}

// buildIntCondition compares the Int64 v with the unrounded number.
func (n filterNumber) buildIntCondition(w *whereClause, op Operator) valueCondition {
	condition := valueCondition{attributeType: "int"}
	if n.exact != nil && n.exact.IsInt() {
		condition.canonicalText = new(n.exact.Num().String())
	}
	if n.isIntegerLiteral || n.exact == nil {
		condition.sql = fmt.Sprintf("v %s %s", op, n.bind(w))
		return condition
	}
	// Every number between two integers compares like their midpoint, which is an integer when doubled.
	doubled := new(big.Int).Div(n.exact.Num(), n.exact.Denom())
	if doubled.Lsh(doubled, 1); !n.exact.IsInt() {
		doubled.Add(doubled, big.NewInt(1))
	}
	condition.sql = fmt.Sprintf("toInt128(v) * 2 %s %s", op, w.bindParam("Int128", doubled.String()))
	return condition
}

// buildDoubleCondition compares the Float64 v with the number.
func (n filterNumber) buildDoubleCondition(w *whereClause, op Operator) valueCondition {
	condition := valueCondition{attributeType: "double", sql: fmt.Sprintf("v %s %s", op, n.bind(w))}
	switch {
	case n.float == 0:
		condition.canonicalText = new("0")
	case !n.isIntegerLiteral || new(big.Rat).SetFloat64(n.float).Cmp(n.exact) == 0:
		condition.canonicalText = new(strconv.FormatUint(math.Float64bits(n.float), 10))
	}
	return condition
}
