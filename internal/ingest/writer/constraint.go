package writer

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
	"go.uber.org/zap"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

// violatedConstraint captures the expression in a VIOLATED_CONSTRAINT error. Row
// values appear only after it, so a sender cannot influence the first match.
var violatedConstraint = regexp.MustCompile(`(?s) is violated at row \d+\. Expression: (\(.*?\))\. Column values: `)

// removeConstraintViolations drops every row that violates the CHECK constraint
// named in rejection. One query replaces the many inserts that bisection needs for
// each such row, and it requires no grant. The other rows keep their token.
func (s session) removeConstraintViolations(ctx context.Context, p *pendingBlock, rows batch.Block, rejection error, complete completionFunc) (removed bool, err error) {
	code, message, _ := chclient.ParseException(rejection)
	match := violatedConstraint.FindStringSubmatch(message)
	if code != proto.ErrViolatedConstraint || match == nil || p.skipsConstraintCheck {
		return false, nil
	}
	sql := fmt.Sprintf("%sSELECT CAST(ifNull(%s = 1, 0), 'UInt32') FROM %s", s.buildComputedColumnsClause(rows.Table), match[1], externalTable)
	isValid, err := s.queryEachRow(ctx, sql, rows)
	if cause := FindCause(err); err != nil && (cause == Network || cause == Timeout) {
		return false, err
	}
	if err != nil || !slices.Contains(isValid, 0) {
		s.Logger.Debug("Cannot evaluate a constraint; bisecting the block instead.", zap.Error(err))
		p.skipsConstraintCheck = true
		return false, nil
	}
	violating, _ := rows.Partition(func(index int, _ *batch.Row) bool { return isValid[index] == 0 })
	complete(violating, rejection)
	p.removeRows(violating)
	return true, nil
}

// buildComputedColumnsClause returns a WITH clause that defines the columns which the server computes.
func (s session) buildComputedColumnsClause(table *schema.Table) string {
	expressions := maps.Clone(s.tables.snapshot.Objects[table.Name].Expressions)
	for _, c := range table.Columns() {
		delete(expressions, c.Name)
	}
	var definitions []string
	for _, name := range slices.Sorted(maps.Keys(expressions)) {
		definitions = append(definitions, "("+expressions[name]+") AS "+schema.QuoteIdentifier(name))
	}
	if len(definitions) == 0 {
		return ""
	}
	return "WITH " + strings.Join(definitions, ", ") + " "
}
