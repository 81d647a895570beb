package otlptest

import (
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"
)

// DiffTraces returns nil if expected and actual contain the same multiset of spans, with the same
// protobuf bytes and the same resource and scope. It ignores only the order of top-level attributes,
// the order and grouping of items, and envelopes with no items. Otherwise the error describes the
// first difference. Neither argument is modified.
func DiffTraces(expected, actual []ptrace.Traces) error {
	return diffItems(expected, actual, TracesRequest, new(ptrace.ProtoUnmarshaler).UnmarshalTraces, new(ptrace.JSONMarshaler).MarshalTraces)
}

// DiffMetrics is like DiffTraces for data points, each compared together with its metric.
func DiffMetrics(expected, actual []pmetric.Metrics) error {
	return diffItems(expected, actual, MetricsRequest, new(pmetric.ProtoUnmarshaler).UnmarshalMetrics, new(pmetric.JSONMarshaler).MarshalMetrics)
}

// DiffLogs is like DiffTraces for log records.
func DiffLogs(expected, actual []plog.Logs) error {
	return diffItems(expected, actual, LogsRequest, new(plog.ProtoUnmarshaler).UnmarshalLogs, new(plog.JSONMarshaler).MarshalLogs)
}

func diffItems[T any](expected, actual []T, marshal func(T) Request, unmarshal func([]byte) (T, error), toJSON func(T) ([]byte, error)) error {
	nodes := interner{byNode: map[*node]*node{}, byKey: map[nodeKey]*node{}}
	expectedItems, actualItems := nodes.internItems(marshalAll(expected, marshal)), nodes.internItems(marshalAll(actual, marshal))
	missing, unexpected := subtractMultiset(expectedItems, actualItems), subtractMultiset(actualItems, expectedItems)
	if len(missing)+len(unexpected) == 0 {
		return nil
	}
	render := func(item *node) string {
		data, err := unmarshal(assembleRequest([]*node{item}))
		if err != nil {
			return err.Error()
		}
		text, err := toJSON(data)
		if err != nil {
			return err.Error()
		}
		return string(text)
	}
	return fmt.Errorf("expected %d items, actual %d: %d missing, %d unexpected\n%s",
		len(expectedItems), len(actualItems), len(missing), len(unexpected), describeDifference(missing, unexpected, render))
}

// An interner maps equal nodes under equal envelopes to one canonical node.
type interner struct {
	byNode map[*node]*node
	byKey  map[nodeKey]*node
}

type nodeKey struct {
	parent *node
	number protowire.Number
	data   string
}

func (in interner) internItems(requests []Request) []*node {
	items := flattenItems(requests)
	for i, item := range items {
		items[i] = in.intern(item)
	}
	return items
}

func (in interner) intern(n *node) *node {
	parent := in.byNode[n.parent]
	if parent == nil && n.parent != nil {
		parent = in.intern(n.parent)
		in.byNode[n.parent] = parent
	}
	data := n.layout.canonicalize(n.data)
	key := nodeKey{parent, n.number, string(data)}
	canonical := in.byKey[key]
	if canonical == nil {
		canonical = &node{parent, n.number, n.layout, data}
		in.byKey[key] = canonical
	}
	return canonical
}

// subtractMultiset returns a - b, in a's order.
func subtractMultiset(a, b []*node) []*node {
	counts := make(map[*node]int, len(b))
	for _, n := range b {
		counts[n]++
	}
	var difference []*node
	for _, n := range a {
		if counts[n]--; counts[n] < 0 {
			difference = append(difference, n)
		}
	}
	return difference
}

func describeDifference(missing, unexpected []*node, render func(*node) string) string {
	const limit = 6000
	if len(unexpected) == 0 {
		return fmt.Sprintf("first missing: %.*s", limit, render(missing[0]))
	}
	if len(missing) == 0 {
		return fmt.Sprintf("first unexpected: %.*s", limit, render(unexpected[0]))
	}
	first, nearest := missing[0], findMostSimilar(missing[0], unexpected)
	expected, actual := render(first), render(nearest)
	excerpt := formatExcerpts("  expected …%q…\n  actual   …%q…", expected, actual, 80)
	if expected == actual { // JSON does not encode NaN payloads.
		excerpt = formatExcerpts("  expected protobuf …% x…\n  actual   protobuf …% x…",
			string(assembleRequest([]*node{first})), string(assembleRequest([]*node{nearest})), 16)
	}
	return fmt.Sprintf("the first missing item and the most similar unexpected item differ at\n%s\nexpected %.*s\nactual   %.*s",
		excerpt, limit, expected, limit, actual)
}

func formatExcerpts(format, expected, actual string, margin int) string {
	index := 0
	for index < min(len(expected), len(actual)) && expected[index] == actual[index] {
		index++
	}
	start := max(0, index-margin)
	return fmt.Sprintf(format, expected[start:min(len(expected), index+margin)], actual[start:min(len(actual), index+margin)])
}

// findMostSimilar returns the candidate that shares the most fields and envelopes with item.
func findMostSimilar(item *node, candidates []*node) *node {
	itemFields := map[string]bool{}
	for f := range iterateFields(item.data) {
		itemFields[string(f.raw)] = true
	}
	scores := make([]int, len(candidates))
	for i, candidate := range candidates {
		for f := range iterateFields(candidate.data) {
			if itemFields[string(f.raw)] {
				scores[i] += 2
			}
		}
		for a, b := item.parent, candidate.parent; a != nil; a, b = a.parent, b.parent {
			if a == b {
				scores[i]++
			}
		}
	}
	return candidates[slices.Index(scores, slices.Max(scores))]
}
