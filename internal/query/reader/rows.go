package reader

import (
	"context"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/schema"
)

// Page is a range of an ordered result. A zero Limit selects all rows after Offset.
type Page struct{ Offset, Limit int }

func (p Page) buildLimitClause() string {
	if p.Limit == 0 {
		return fmt.Sprintf("OFFSET %d", p.Offset)
	}
	return fmt.Sprintf("LIMIT %d OFFSET %d", p.Limit, p.Offset)
}

// encodedRow is a row that the server has encoded as RowBinary, one string per schema.Part.
type encodedRow struct {
	sharedParts [schema.SharedPartCount]string
	rowPart     string
}

// part returns a pointer to the field that holds p.
func (row *encodedRow) part(p schema.Part) *string {
	if p < schema.SharedPartCount {
		return &row.sharedParts[p]
	}
	return &row.rowPart
}

// selectRows reads complete rows of t. clauses is the SQL that follows the table name.
func (r *Reader) selectRows(ctx context.Context, t *schema.Table, clauses string, params clickhouse.Parameters, handleRow func(*encodedRow) error) error {
	return r.selectFrom(ctx, t, r.qualifiedName(t)+" "+clauses, 0, params, handleRow)
}

// selectPage reads a page of complete rows. Encoding a row is slow, so a subquery applies the limit first.
func (r *Reader) selectPage(ctx context.Context, t *schema.Table, w *whereClause, orderBy string, page Page, handleRow func(*encodedRow) error) error {
	orderBy += ", " + schema.RowHashExpr(t) // breaks ties, so that the order is total
	from := fmt.Sprintf("(SELECT %s FROM %s %s ORDER BY %s %s) ORDER BY %[4]s",
		schema.JoinColumnNames(t.Columns()), r.qualifiedName(t), w, orderBy, page.buildLimitClause())
	return r.selectFrom(ctx, t, from, page.Limit, w.params, handleRow)
}

// selectFrom reads the columns of t from the SQL that follows FROM. It reuses
// the encodedRow between calls of handleRow. maxRowCount is the LIMIT in from, or 0 if it has none.
func (r *Reader) selectFrom(ctx context.Context, t *schema.Table, from string, maxRowCount int, params clickhouse.Parameters, handleRow func(*encodedRow) error) error {
	runQuery := r.runQuery
	if maxRowCount == 0 || maxRowCount > rowsPerBlock {
		runQuery = r.runQueryInSmallBlocks
	}
	var (
		row        encodedRow
		selectList []string
		targets    []any
	)
	for _, group := range t.Groups {
		selectList = append(selectList, "formatRow('RowBinary', "+schema.JoinColumnNames(group.Columns)+")")
		targets = append(targets, row.part(group.Part))
	}
	return runQuery(ctx, "SELECT "+strings.Join(selectList, ", ")+" FROM "+from, params, func(rows driver.Rows) error {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		byteCount := len(row.rowPart)
		for _, part := range row.sharedParts {
			byteCount += len(part)
		}
		if err := r.consumeRowBudget(byteCount); err != nil {
			return err
		}
		return handleRow(&row)
	})
}
