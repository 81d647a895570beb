package schema

// RedefinedViewComment is the comment of a view that MetricViewsMigration has redefined.
// It starts with OwnershipComment, so earlier releases treat the view as their own.
const RedefinedViewComment = OwnershipComment + ":v2"

// joinSettings are the server's defaults. In a view they override the reader's session, where
// join_use_nulls = 1, or an algorithm that lacks ANY or SEMI joins, would fail every query.
const joinSettings = "join_use_nulls = 0, join_algorithm = 'direct,parallel_hash,hash'"

// Redefinition replaces the definition of a view that an earlier migration creates.
// It applies only if that view exists.
type Redefinition struct {
	View     string
	Up, Down []string
	// Comment is the comment that Up gives to View; RedefinedViewComment if empty.
	Comment string
	// InnerObjects names the other objects that Up creates.
	InnerObjects []string
}

// buildMetricViewsMigration applies rewriteMetricJoin, pins joinSettings in each view that has a join,
// and adds anyTypeMapAliases to MetricsView. It does not depend on AliasesMigration.
func (l Layout) buildMetricViewsMigration() Migration {
	m := Migration{Version: 10, Name: MetricViewsMigration, IsOptional: true, Redefinitions: []Redefinition{l.buildMetricsViewRedefinition()}}
	if l.Views == (ViewNames{}) {
		return m
	}
	for _, v := range l.buildMetricViews() {
		if l.Existing.ConflictingViews[v.name] {
			continue
		}
		// The first object is the view that has the join, in every layout.
		original := l.buildViewObjects(v)[0]
		v = l.rewriteMetricJoin(v)
		v.settings, v.comment = []string{joinSettings}, RedefinedViewComment
		m.Redefinitions = append(m.Redefinitions, Redefinition{
			View: original.Name, Up: []string{l.buildViewObjects(v)[0].Replace}, Down: []string{original.Replace},
		})
	}
	return m
}

func (l Layout) buildMetricsViewRedefinition() Redefinition {
	name := l.LocalName(MetricsView)
	query := l.buildMetricsViewQuery(anyTypeMapAliases...) + "\nSETTINGS " + joinSettings
	r := Redefinition{
		View: name,
		Up:   []string{l.buildView(name, query, RedefinedViewComment).Create},
		Down: []string{l.buildView(name, l.buildMetricsViewQuery(), OwnershipComment).Create},
	}
	if l.Cluster != "" {
		r.Up = append(r.Up, l.buildAddColumns(MetricsView, anyTypeMapAliases, func(Column) string { return "" }))
		r.Down = append([]string{l.buildDropColumns(MetricsView, anyTypeMapAliases)}, r.Down...)
	}
	return r
}
