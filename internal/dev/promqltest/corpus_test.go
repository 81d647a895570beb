package promqltest

import (
	_ "github.com/prometheus/prometheus/promql/promqltest"

	_ "github.com/typehouse/typehouse/internal/query/promql"
)
