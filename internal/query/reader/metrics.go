package reader

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/schema"
)

// ErrSeriesMissing is returned when stored points have no row in schema.Series.
var ErrSeriesMissing = errors.New("series are missing from " + schema.Series.Name + "; active series are written again within an hour")

// ReadMetrics returns all points of the tenants, with one metric per series.
func (r *Reader) ReadMetrics(ctx context.Context, tenants ...string) (pmetric.Metrics, error) {
	w := newWhereClause(tenants)
	md := pmetric.NewMetrics()
	// A series is inserted before its points. Reading the points first therefore
	// finds the series of each, even during concurrent inserts.
	pointParts := map[seriesKey][]string{}
	for _, t := range schema.PointTables {
		err := r.selectRows(ctx, t, w.String(), w.params, func(row *encodedRow) error {
			key := row.readSeriesKey(t)
			pointParts[key] = append(pointParts[key], row.rowPart)
			return nil
		})
		if err != nil {
			return md, err
		}
	}
	scopes := newScopeIndex(md.ResourceMetrics().AppendEmpty, func(rm pmetric.ResourceMetrics) pmetric.ScopeMetrics {
		return rm.ScopeMetrics().AppendEmpty()
	})
	err := r.selectRows(ctx, schema.Series, w.String(), w.params, func(row *encodedRow) error {
		key := row.readSeriesKey(schema.Series)
		if len(pointParts[key]) == 0 {
			return nil
		}
		defer delete(pointParts, key)
		scope, err := scopes.getOrCreate(row)
		if err != nil {
			return err
		}
		return decodeSeriesWithPoints(row, pointParts[key], scope.Metrics().AppendEmpty())
	})
	if err == nil && len(pointParts) > 0 {
		err = fmt.Errorf("%d %w", len(pointParts), ErrSeriesMissing)
	}
	return md, err
}
