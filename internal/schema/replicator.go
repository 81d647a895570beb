package schema

// ReplicatorState is the migration of the replicator extension.
var ReplicatorState = &Extension{
	Version: 8,
	Name:    "replicator_state",
	Tables:  []*ExtensionTable{ReplicatorObjects, ReplicatorErrors, ReplicatorCheckpoints, ReplicatorPolls},
}

// ReplicatorObjects has one row for each S3 object that was loaded.
var ReplicatorObjects = &ExtensionTable{
	Name: "replicator_objects",
	Columns: newReplicatorColumns([]ExtensionColumn{
		{Name: "table_id", Type: "String"},
		{Name: "bucket", Type: "String"},
		{Name: "key", Type: "String"},
		{Name: "etag", Type: "String"},
	}),
	Engine:  "MergeTree",
	Clauses: []string{"ORDER BY (target, table_id, bucket, key)", "SETTINGS index_granularity = 1024"},
}

// ReplicatorErrors has the latest failure of each object or item.
var ReplicatorErrors = &ExtensionTable{
	Name: "replicator_errors",
	Columns: newReplicatorColumns([]ExtensionColumn{
		{Name: "key", Type: "String"},
		{Name: "state", Type: "LowCardinality(String)"},
		{Name: "cause", Type: "String"},
		{Name: "content", Type: "String"},
		{Name: "version", Type: "UInt64"},
		{Name: "cleared", Type: "UInt8"},
	}),
	Engine:  "ReplacingMergeTree(version, cleared)",
	Clauses: []string{"ORDER BY (target, source, key)"},
}

// ReplicatorCheckpoints has the committed read position of each source.
var ReplicatorCheckpoints = &ExtensionTable{
	Name: "replicator_checkpoints",
	Columns: newReplicatorColumns([]ExtensionColumn{
		{Name: "position", Type: "String"},
		{Name: "version", Type: "UInt64"},
	}),
	Engine:  "ReplacingMergeTree(version)",
	Clauses: []string{"ORDER BY (target, source)"},
}

// ReplicatorPolls has the latest successful and the latest failed poll of each source.
var ReplicatorPolls = &ExtensionTable{
	Name: "replicator_polls",
	Columns: newReplicatorColumns([]ExtensionColumn{
		{Name: "failed", Type: "UInt8"},
		{Name: "cause", Type: "String"},
		{Name: "seconds", Type: "Float64"},
	}),
	Engine:  "ReplacingMergeTree(time)",
	Clauses: []string{"ORDER BY (target, source, failed)"},
}

// newReplicatorColumns prepends the columns that every state table starts with.
func newReplicatorColumns(columns []ExtensionColumn) []ExtensionColumn {
	return append([]ExtensionColumn{
		{Name: "target", Type: "String"},
		{Name: "source", Type: "String"},
		{Name: "time", Type: "DateTime64(6, 'UTC')", Default: "now64(6)"},
	}, columns...)
}
