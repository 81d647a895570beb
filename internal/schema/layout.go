package schema

import (
	"path"
	"regexp"
	"strings"
)

// Layout is the configurable part of the schema.
type Layout struct {
	Database string
	// DatabaseEngine is SQL, such as Replicated('/path', '{shard}', '{replica}').
	DatabaseEngine string
	// Cluster puts each table's rows in <name>_local, under a Distributed table.
	Cluster string
	// EachNode omits ON CLUSTER: the DDL runs on each node separately.
	EachNode bool
	// ReplicatedDatabase is set if the database engine replicates DDL.
	ReplicatedDatabase bool
	// SharedDatabase is set for the database engine of ClickHouse Cloud, whose tables are on every node.
	SharedDatabase bool
	// EnginePrefix is the prefix of each table engine's name: "", "Replicated" or "Shared".
	EnginePrefix string
	// EngineArguments is SQL: the Keeper path and replica name, if given.
	EngineArguments string
	Rollup          bool
	Cold            ColdStorage
	Views           ViewNames
	Promoted        []Promoted
	// StoresMapsAfterSwitch adds StoredMaps to Promoted if the database has contrib's table of spans or logs, adopted or not.
	StoresMapsAfterSwitch bool
	// DeduplicationWindow replaces the constant of that name, unless it is 0.
	DeduplicationWindow int
	// Existing is read from a server, not from the configuration.
	Existing Existing
}

// ColdStorage moves parts to Volume when they are AfterDays old.
type ColdStorage struct {
	Policy    string
	Volume    string
	AfterDays uint16
}

// WithDatabaseEngine returns l adjusted to databaseEngine. A Replicated database replicates
// DDL and assigns Keeper paths, but replicates data only for Replicated tables.
func (l Layout) WithDatabaseEngine(databaseEngine string) Layout {
	if databaseEngine == "Replicated" {
		l.ReplicatedDatabase, l.EnginePrefix, l.EngineArguments = true, "Replicated", ""
	}
	l.SharedDatabase = databaseEngine == "Shared"
	return l
}

// buildEngineArguments defaults to an explicit Keeper path. The server's default has the table's
// UUID, which a replica that is added later does not share, and which only ON CLUSTER can assign.
func (l Layout) buildEngineArguments() string {
	if l.EngineArguments != "" || l.EnginePrefix != "Replicated" || l.ReplicatedDatabase || l.SharedDatabase {
		return l.EngineArguments
	}
	return QuoteLiteral(path.Join("/clickhouse/typehouse", l.Cluster, "{shard}/{database}/{table}")) + ", '{replica}'"
}

var macroPattern = regexp.MustCompile(`\{[^{}]+\}|[^{]+|\{`)

// ClusterNameExpr returns SQL for Cluster with its macros expanded, as system.clusters lists it.
func (l Layout) ClusterNameExpr() string {
	arguments := []string{"''"}
	for _, token := range macroPattern.FindAllString(l.Cluster, -1) {
		if len(token) > 2 && token[0] == '{' {
			arguments = append(arguments, "getMacro("+QuoteLiteral(token[1:len(token)-1])+")")
		} else {
			arguments = append(arguments, QuoteLiteral(token))
		}
	}
	return "concat(" + strings.Join(arguments, ", ") + ")"
}

// QualifiedName returns the quoted database.table name for SELECT and INSERT.
func (l Layout) QualifiedName(name string) string {
	return QuoteIdentifier(l.Database) + "." + QuoteIdentifier(name)
}

// LocalSuffix is the name suffix of the local table of a Distributed table.
const LocalSuffix = "_local"

// LocalName returns the unquoted name of the table that stores this node's rows.
func (l Layout) LocalName(name string) string {
	if l.Cluster == "" {
		return name
	}
	return name + LocalSuffix
}

// QualifiedLocalName returns LocalName, quoted and qualified.
func (l Layout) QualifiedLocalName(name string) string { return l.QualifiedName(l.LocalName(name)) }

// OnCluster returns the ON CLUSTER clause with a leading space, or "".
func (l Layout) OnCluster() string {
	if l.Cluster == "" || l.EachNode || l.ReplicatedDatabase {
		return ""
	}
	return " ON CLUSTER " + QuoteIdentifier(l.Cluster)
}

// CreateDatabaseStatement returns the DDL that precedes all migrations.
func (l Layout) CreateDatabaseStatement() string {
	l.ReplicatedDatabase = false // a database cannot replicate its own CREATE
	sql := "CREATE DATABASE IF NOT EXISTS " + QuoteIdentifier(l.Database) + l.OnCluster()
	if l.DatabaseEngine != "" {
		sql += " ENGINE = " + l.DatabaseEngine
	}
	return sql
}
