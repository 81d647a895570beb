package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/dev/dashboard"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func init() {
	registerBenchmark("views", benchmark{"latency of HyperDX's and Grafana's queries on contrib's tables, the views and the native tables", defineViews})
}

// After an adoption, a query may take maxAdoptedSlowdown times contrib's time plus adoptedAllowanceMillis.
const (
	maxAdoptedSlowdown     = 1.25
	adoptedAllowanceMillis = 5
)

// A side is a schema that dashboards read: one column of the report.
type side struct {
	name    string
	variant *variant
	signals []otlptest.Signal
	// isNative selects the source settings for spans and logs instead of the tools' defaults.
	isNative bool
	// meetsTarget is nil if the side has no target. contribMillis is the time on contrib's tables.
	meetsTarget func(millis, contribMillis float64) bool
}

// allSides starts with the reference for rows and times.
var allSides = []side{
	{name: "contrib", variant: contrib, signals: signals},
	{name: "v167", variant: contribV167, signals: []otlptest.Signal{otlptest.Traces}},
	{name: "views", variant: typehouse, signals: signals},
	{name: "adopted", variant: typehouseAdopted, signals: signals, meetsTarget: func(millis, contribMillis float64) bool {
		return millis <= maxAdoptedSlowdown*contribMillis+adoptedAllowanceMillis
	}},
	{name: "native", variant: typehouse, signals: []otlptest.Signal{otlptest.Traces, otlptest.Logs}, isNative: true,
		meetsTarget: func(millis, contribMillis float64) bool { return millis < contribMillis }},
}

type viewsBenchmark struct {
	*queryBenchmark

	sides        []side
	queryPattern *regexp.Regexp
	printsSQL    bool
	// mismatches has an error for each query and side whose rows differ from contrib's.
	mismatches []error
}

func defineViews(flags *flag.FlagSet) func(context.Context) error {
	v := &viewsBenchmark{queryBenchmark: newQueryBenchmark(flags, "3M spans, 3M log records and 10M points"), sides: allSides, queryPattern: regexp.MustCompile("")}
	spanCount, logCount := flags.Int("spans", 3_000_000, "spans to store"), flags.Int("logs", 3_000_000, "log records to store")
	pointCount := flags.Int("points", 10_000_000, "data points to store")
	flags.Func("sides", "comma-separated `sides` to compare with contrib: v167, views, adopted, native (default: all)", v.selectSides)
	flags.Func("query", "run only the queries whose name matches this `regexp`", func(pattern string) (err error) {
		v.queryPattern, err = regexp.Compile("(?i)" + pattern)
		return err
	})
	flags.BoolVar(&v.printsSQL, "sql", false, "print each side's SQL to standard error")
	return func(ctx context.Context) error {
		itemCounts := map[otlptest.Signal]int{otlptest.Traces: *spanCount, otlptest.Logs: *logCount, otlptest.Metrics: *pointCount}
		v.listVariantsToStart = v.listVariants
		fmt.Printf("Each cell is the minimum time in ms, and its ratio to contrib v0.165.1's. Targets: adopted at most %g times contrib plus %d ms; "+
			"native faster than contrib.\n", maxAdoptedSlowdown, adoptedAllowanceMillis)
		err := v.forEachSignal(ctx, itemCounts, v.compareSides)
		return errors.Join(append(v.mismatches, err)...)
	}
}

func (v *viewsBenchmark) selectSides(names string) error {
	v.sides = []side{allSides[0]}
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(allSides, func(s side) bool { return s.name == strings.TrimSpace(name) })
		if i < 0 {
			return fmt.Errorf("unknown side %q: expected v167, views, adopted or native", name)
		}
		if i > 0 {
			v.sides = append(v.sides, allSides[i])
		}
	}
	return nil
}

// listSides returns the selected sides that exist for the current signal.
func (v *viewsBenchmark) listSides() []side {
	return slices.DeleteFunc(slices.Clone(v.sides), func(s side) bool { return !slices.Contains(s.signals, v.base.signal) })
}

func (v *viewsBenchmark) listVariants() (variants []*variant) {
	for _, s := range v.listSides() {
		if !slices.Contains(variants, s.variant) {
			variants = append(variants, s.variant)
		}
	}
	return variants
}

func (v *viewsBenchmark) generateQueries(ctx context.Context, s side, parameters dashboard.Parameters) (queries []dashboard.Query, err error) {
	signal := string(v.base.signal)
	sources := dashboard.NewContribSources(signal)
	if s.isNative {
		if sources, err = dashboard.LoadNativeSources(signal); err != nil {
			return nil, err
		}
	}
	if sources, err = sources.ReadMetadata(ctx, v.testbeds[s.variant].server.Query, database); err != nil {
		return nil, err
	}
	return dashboard.GenerateQueries(signal, sources, parameters)
}

// A sideRun is the execution of one query on one side.
type sideRun struct {
	side
	query  dashboard.Query
	millis samples
	// failure is the cell's text if the query failed or returned other rows than contrib.
	failure string
}

func (v *viewsBenchmark) compareSides(ctx context.Context) error {
	parameters, err := dashboard.ReadParameters(ctx, v.testbeds[contrib].server.Query, database, string(v.base.signal))
	if err != nil {
		return err
	}
	sides, header := v.listSides(), []string{"Query"}
	queriesBySide := make([][]dashboard.Query, len(sides))
	for i, s := range sides {
		if queriesBySide[i], err = v.generateQueries(ctx, s, parameters); err != nil {
			return err
		}
		header = append(header, s.name)
	}
	printTableHeader(fmt.Sprintf("%s: %d items", v.base.signal, v.base.itemCount), header...)
	for queryIndex, q := range queriesBySide[0] {
		if !v.queryPattern.MatchString(q.Name) {
			continue
		}
		runs := make([]*sideRun, len(sides))
		for i, s := range sides {
			runs[i] = &sideRun{side: s, query: queriesBySide[i][queryIndex]}
		}
		if err = v.compareRows(ctx, runs); err == nil {
			err = v.measureRuns(ctx, runs)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", q.Name, err)
		}
		cells := []string{q.Name}
		for _, run := range runs {
			cells = append(cells, run.formatCell(slices.Min(runs[0].millis)))
		}
		printMarkdownRow(os.Stdout, cells)
	}
	return nil
}

// compareRows also warms the caches. A query that a side rejects is a result, as it is in the tool.
func (v *viewsBenchmark) compareRows(ctx context.Context, runs []*sideRun) error {
	var expected []string
	for i, run := range runs {
		if v.printsSQL {
			logProgress("-- %s, %s\n%s;", run.query.Name, run.name, run.query.FormatSQL(database))
		}
		rows, _, err := timeQuery(ctx, v.testbeds[run.variant], run.query.FormatComparisonSQL(database))
		switch {
		case i == 0 && err != nil:
			return err
		case i == 0 && slices.Equal(rows, dashboard.SortRows("")):
			return errors.New("contrib's tables returned no rows")
		case i == 0:
			expected = rows
		case err != nil:
			run.failure = "error"
			logProgress("%s, %s: %.300s", run.query.Name, run.name, err)
		case !slices.Equal(rows, expected):
			run.failure = "rows differ"
			index := 0
			for index < min(len(rows), len(expected))-1 && rows[index] == expected[index] {
				index++
			}
			v.mismatches = append(v.mismatches, fmt.Errorf("%s: the %d rows of side %s differ from contrib's %d rows: row %d is %.4000q, expected %.4000q",
				run.query.Name, len(rows), run.name, len(expected), index, rows[index], expected[index]))
		}
	}
	return nil
}

// measureRuns alternates the sides, and starts each round with another one.
func (v *viewsBenchmark) measureRuns(ctx context.Context, runs []*sideRun) error {
	for round := range v.runCount {
		for i := range runs {
			run := runs[(round+i)%len(runs)]
			if run.failure != "" {
				continue
			}
			_, millis, err := timeQuery(ctx, v.testbeds[run.variant], run.query.FormatSQL(database))
			if err != nil {
				return fmt.Errorf("side %s: %w", run.name, err)
			}
			run.millis = append(run.millis, millis)
		}
	}
	return nil
}

func (r *sideRun) formatCell(contribMillis float64) string {
	cell, isMet := r.failure, false
	if r.failure == "" {
		millis := slices.Min(r.millis)
		if cell = fmt.Sprintf("%.1f", millis); r.variant != contrib {
			cell += fmt.Sprintf(" (%.2f×)", millis/contribMillis)
		}
		isMet = r.meetsTarget != nil && r.meetsTarget(millis, contribMillis)
	}
	if r.meetsTarget != nil {
		cell += " " + formatTargetStatus(isMet)
	}
	return cell
}
