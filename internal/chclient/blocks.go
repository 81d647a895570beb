package chclient

import (
	"context"
	"slices"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
)

// BlockTransport sends Native blocks to one address, over the native protocol or
// HTTP. It dials on first use, and its methods are safe for concurrent use.
type BlockTransport interface {
	// Insert makes one attempt to store a block. The result is valid after an error too.
	Insert(ctx context.Context, insert Insert) (InsertResult, error)
	// Query uses the Body, Settings, ExternalTable, ExternalData, Result and OnResult of query.
	Query(ctx context.Context, query ch.Query) error
	Close()
}

// Insert is an INSERT of one block that is deduplicated by Token.
type Insert struct {
	// Table is qualified and quoted.
	Table string
	Token string
	// QueryID is optional.
	QueryID string
	// HasMaterializedColumns is set if the block supplies the values of MATERIALIZED columns.
	HasMaterializedColumns bool
	// Quorum is the value of insert_quorum, or "" for the user's default.
	Quorum string
	// BuildBlock may be called more than once, since sending consumes the columns. The
	// columns may call abort to cancel the INSERT. release is called once they are no longer needed.
	BuildBlock func(abort func()) (columns proto.Input, release func())
	// BeforeSend is called on the caller's goroutine, when a connection is open and
	// nothing has been sent on it. An error cancels the INSERT.
	BeforeSend func() error

	// isOmitted selects the optional settings that the server has rejected.
	isOmitted func(ch.Setting) bool
}

func (i Insert) buildSettings() []ch.Setting {
	settings := slices.DeleteFunc(InsertSettings(i.Token), i.isOmitted)
	if i.Quorum != "" {
		settings = append(settings, ch.Setting{Key: "insert_quorum", Value: i.Quorum, Important: true})
	}
	if i.HasMaterializedColumns {
		settings = append(settings, ch.Setting{Key: "insert_allow_materialized_columns", Value: "1", Important: true})
	}
	return settings
}

// InsertResult is what is known about an attempt.
type InsertResult struct {
	// WasSent is set if the server may have received the rows.
	WasSent bool
	// Deduplication is valid only if the attempt succeeded.
	Deduplication Deduplication
}

// Deduplication says whether the server already had the token of an INSERT.
type Deduplication int

const (
	// NotDeduplicated is also what a Distributed table reports for a duplicate.
	NotDeduplicated Deduplication = iota
	// Deduplicated means that the server had the token, and discarded the block.
	Deduplicated
	// DeduplicationUnknown is the result over HTTP, whose responses have no profile events.
	DeduplicationUnknown
)

// OpenBlockTransport returns a transport to the first address, with at most maxConnections.
func (t Target) OpenBlockTransport(maxConnections int) (BlockTransport, error) {
	if t.IsHTTP() {
		return &optionalSettingsTransport{BlockTransport: newHTTPBlockTransport(t, maxConnections)}, nil
	}
	transport, err := newNativeBlockTransport(t, maxConnections)
	if err != nil {
		return nil, err
	}
	return &optionalSettingsTransport{BlockTransport: transport}, nil
}
