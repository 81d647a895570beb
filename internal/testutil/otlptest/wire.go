package otlptest

import (
	"bytes"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// messageLayout holds the field numbers of an OTLP message's attributes and nested messages. All other
// fields are treated as opaque bytes, so new OTLP fields are compared without a change here.
type messageLayout struct {
	attributes protowire.Number
	// submessages are nested messages that have attributes but contain no items, such as span events.
	submessages layoutsByField
	// children are the nested messages that are or contain items. A message without children is an item.
	children layoutsByField
}

type layoutsByField map[protowire.Number]*messageLayout

// Field numbers are defined by opentelemetry-proto.
var (
	exemplarLayout = &messageLayout{attributes: 7}
	numberLayout   = &messageLayout{children: layoutsByField{1: {attributes: 7, submessages: layoutsByField{5: exemplarLayout}}}}

	requestLayouts = map[Signal]*messageLayout{
		Traces: newRequestLayout(&messageLayout{attributes: 9, submessages: layoutsByField{11: {attributes: 3}, 13: {attributes: 4}}}),
		Logs:   newRequestLayout(&messageLayout{attributes: 6}),
		Metrics: newRequestLayout(&messageLayout{attributes: 12, children: layoutsByField{
			5:  numberLayout,
			7:  numberLayout,
			9:  {children: layoutsByField{1: {attributes: 9, submessages: layoutsByField{8: exemplarLayout}}}},
			10: {children: layoutsByField{1: {attributes: 1, submessages: layoutsByField{11: exemplarLayout}}}},
			11: {children: layoutsByField{1: {attributes: 7}}},
		}}),
	}
)

func newRequestLayout(scopeChild *messageLayout) *messageLayout {
	scope := &messageLayout{submessages: layoutsByField{1: {attributes: 3}}, children: layoutsByField{2: scopeChild}}
	resource := &messageLayout{submessages: layoutsByField{1: {attributes: 1}}, children: layoutsByField{2: scope}}
	return &messageLayout{children: layoutsByField{1: resource}}
}

type field struct {
	number protowire.Number
	// raw includes the tag.
	raw []byte
}

// payload returns the content of a length-delimited field.
func (f field) payload() []byte {
	payload, _ := protowire.ConsumeBytes(f.raw[protowire.SizeTag(f.number):])
	return payload
}

// iterateFields panics on malformed input, because it only receives messages that pdata marshaled.
func iterateFields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for remaining := message; len(remaining) > 0; {
			number, _, size := protowire.ConsumeField(remaining)
			if size < 0 {
				panic(protowire.ParseError(size))
			}
			if !yield(field{number, remaining[:size]}) {
				return
			}
			remaining = remaining[size:]
		}
	}
}

func appendMessage(buffer []byte, number protowire.Number, message []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(buffer, number, protowire.BytesType), message)
}

// canonicalize returns message with its attributes, and those of its submessages, sorted bytewise.
func (l *messageLayout) canonicalize(message []byte) []byte {
	out := make([]byte, 0, len(message))
	attributes := make([][]byte, 0, 32)
	for f := range iterateFields(message) {
		switch submessage := l.submessages[f.number]; {
		case f.number == l.attributes:
			attributes = append(attributes, f.raw)
		case submessage != nil:
			out = appendMessage(out, f.number, submessage.canonicalize(f.payload()))
		default:
			out = append(out, f.raw...)
		}
	}
	slices.SortFunc(attributes, bytes.Compare)
	for _, attribute := range attributes {
		out = append(out, attribute...)
	}
	return out
}

// node is an item (a span, data point or log record) or one of the envelope messages that contain it.
type node struct {
	// parent is nil for a resource's envelope.
	parent *node
	number protowire.Number
	layout *messageLayout
	// data is the encoded message without its children.
	data []byte
}

// flattenItems returns the items of requests in order.
func flattenItems(requests []Request) []*node {
	var items []*node
	for _, request := range requests {
		items = appendItems(items, nil, requestLayouts[request.Signal], request.Body)
	}
	return items
}

func appendItems(items []*node, envelope *node, layout *messageLayout, message []byte) []*node {
	for f := range iterateFields(message) {
		switch child := layout.children[f.number]; {
		case child == nil:
			envelope.data = append(envelope.data, f.raw...)
		case child.children == nil:
			items = append(items, &node{envelope, f.number, child, f.payload()})
		default:
			items = appendItems(items, &node{envelope, f.number, child, nil}, child, f.payload())
		}
	}
	return items
}

// assembleRequest encodes a request that contains only items. Adjacent items with the same parent share an envelope.
func assembleRequest(items []*node) []byte {
	// All items of a signal have the same depth, so the envelopes can be built level by level.
	for {
		var parents []*node
		var last *node
		for i, n := range items {
			if i == 0 || n.parent != last {
				last = n.parent
				var envelope node
				if last != nil {
					envelope = *last
					envelope.data = slices.Clone(last.data)
				}
				parents = append(parents, &envelope)
			}
			parent := parents[len(parents)-1]
			parent.data = appendMessage(parent.data, n.number, n.data)
		}
		if last == nil {
			return parents[0].data
		}
		items = parents
	}
}
