package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
)

// A node that joins a cluster gets each object from another node's definition. Repeating the
// migrations would not work for a replica: its columns, TTL and path must match those in Keeper.

// MissingObjectsStep is the Step.Migration of the statements of PlanMissingObjects.
const MissingObjectsStep = "missing_objects"

// clusterObject is a row of system.tables on a reachable node.
type clusterObject struct {
	Node    uint32 `ch:"node"`
	Name    string `ch:"object_name"`
	Engine  string `ch:"engine"`
	UUID    string `ch:"uuid_text"`
	IsOwned bool   `ch:"is_owned"`
	// Definition is empty unless it was requested.
	Definition string `ch:"definition"`
}

// clusterInventory is the objects of every reachable node.
type clusterInventory struct {
	// shards maps each node to the value of its macro `shard`, if that is known.
	shards map[uint32]string
	// objects maps each name to its instances, in node order.
	objects map[string][]clusterObject
}

// queryInventory selects system.one too, so that a node without the database has a row.
func queryInventory(ctx context.Context, conn driver.Conn, l schema.Layout, definitionExpr string) (clusterInventory, error) {
	var rows []clusterObject
	err := conn.Select(ctx, &rows, fmt.Sprintf(`SELECT _shard_num AS node, if(database = 'system', '', name) AS object_name, engine,
		toString(uuid) AS uuid_text, toBool(startsWith(comment, %s)) AS is_owned, %s AS definition
		FROM clusterAllReplicas(%s, system.tables) WHERE database IN (%s, 'system') AND (database != 'system' OR name = 'one') ORDER BY node`,
		schema.QuoteLiteral(schema.OwnershipComment), definitionExpr, schema.QuoteLiteral(l.Cluster), schema.QuoteLiteral(l.Database)))
	inventory := clusterInventory{shards: map[uint32]string{}, objects: map[string][]clusterObject{}}
	for _, row := range rows {
		inventory.shards[row.Node], inventory.objects[row.Name] = "", append(inventory.objects[row.Name], row)
	}
	return inventory, err
}

// readShardMacros ignores errors: without the macro, no Keeper path depends on it. It returns the connected node's value.
func (i clusterInventory) readShardMacros(ctx context.Context, conn driver.Conn, l schema.Layout) (connectedShard string) {
	var rows []struct {
		Node  uint32 `ch:"node"`
		Shard string `ch:"shard"`
	}
	_ = conn.QueryRow(ctx, "SELECT getMacro('shard')").Scan(&connectedShard)
	_ = conn.Select(ctx, &rows, "SELECT _shard_num AS node, getMacro('shard') AS shard FROM clusterAllReplicas("+schema.QuoteLiteral(l.Cluster)+", system.one)")
	for _, row := range rows {
		if _, isListed := i.shards[row.Node]; isListed {
			i.shards[row.Node] = row.Shard
		}
	}
	return connectedShard
}

// PlanMissingObjects returns the steps that create, on each reachable node, the objects that only other
// nodes have. With Layout.EachNode it covers only the connected node. The steps must precede those of PlanUp.
func (s *Snapshot) PlanMissingObjects(ctx context.Context, conn driver.Conn) ([]Step, error) {
	if s.Layout.Cluster == "" || s.Layout.SharedDatabase {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	ctx = chclient.WithSettings(ctx, clickhouse.Settings{"skip_unavailable_shards": 1})
	inventory, err := queryInventory(ctx, conn, s.Layout, "''")
	if err != nil {
		return nil, s.checkCreationWithoutInventory(err)
	}
	if len(s.listObjectsToCopy(inventory)) == 0 {
		return nil, nil
	}
	var steps []Step
	// A Replicated database copies its objects itself, but only the configuration has its engine's arguments.
	if s.Layout.ReplicatedDatabase && s.Layout.DatabaseEngine == "" {
		return nil, nil
	} else if !s.HasDatabase || !s.Layout.EachNode {
		steps = append(steps, Step{Migration: MissingObjectsStep, SQL: s.Layout.CreateDatabaseStatement()})
	}
	if s.Layout.ReplicatedDatabase {
		return steps, nil
	}
	if inventory, err = queryInventory(ctx, conn, s.Layout, "create_table_query"); err != nil {
		return nil, err
	}
	connectedShard := inventory.readShardMacros(ctx, conn, s.Layout)
	for _, name := range s.listObjectsToCopy(inventory) {
		targetShards := []string{connectedShard}
		if !s.Layout.EachNode {
			targetShards = inventory.listShardsWithout(name)
		}
		sql, err := s.buildCopyStatement(inventory, name, targetShards)
		if err != nil {
			return nil, err
		}
		steps = append(steps, Step{Migration: MissingObjectsStep, SQL: sql})
	}
	return steps, nil
}

// checkCreationWithoutInventory returns an error if creating the tables could give this node a Keeper path that its replicas do not have.
func (s *Snapshot) checkCreationWithoutInventory(queryErr error) error {
	l := s.Layout
	hasFixedPath := l.EngineArguments != "" && !strings.Contains(l.EngineArguments, uuidMacro)
	if l.EnginePrefix != "Replicated" || l.ReplicatedDatabase || hasFixedPath || len(s.listMissing(s.findMigration(schema.TablesMigration).Objects)) == 0 {
		return nil
	}
	return fmt.Errorf("read the Keeper paths of the other nodes of cluster %q: %w", l.Cluster, queryErr)
}

// listShardsWithout returns the shard of each node that lacks the object name.
func (i clusterInventory) listShardsWithout(name string) (shards []string) {
	for _, node := range slices.Sorted(maps.Keys(i.shards)) {
		if !slices.ContainsFunc(i.objects[name], func(o clusterObject) bool { return o.Node == node }) {
			shards = append(shards, i.shards[node])
		}
	}
	return shards
}

// listObjectsToCopy returns names in the order of creation.
func (s *Snapshot) listObjectsToCopy(inventory clusterInventory) []string {
	// The migrations of a node create its views, if nodes are migrated separately.
	isCopied := map[string]bool{}
	for name, instances := range inventory.objects {
		isCopied[name] = !s.Layout.EachNode && !strings.HasPrefix(name, "_tmp") && slices.Contains([]string{"View", "Distributed", "Merge"}, instances[0].Engine)
	}
	for _, m := range append(s.Layout.Migrations(), schema.Migration{Objects: s.Layout.HistoryObjects()}) {
		for _, o := range m.Objects {
			isCopied[o.Name] = (isCopied[o.Name] || o.Table != nil || o.Source != nil) && !s.History[m.Version].Reversed
		}
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(inventory.objects)), func(name string) bool {
		_, isPresent := s.Objects[name]
		if !s.Layout.EachNode {
			isPresent = len(inventory.objects[name]) == len(inventory.shards)
		}
		return isPresent || !isCopied[name] || slices.ContainsFunc(inventory.objects[name], func(o clusterObject) bool { return !o.IsOwned })
	})
	// A table receives rows as soon as it exists, so its materialized views follow it immediately.
	ranks := map[string]int{}
	for _, t := range append(slices.Clone(schema.RetainedTables), schema.History) {
		ranks[s.Layout.LocalName(t.Name)] = -5
	}
	for source, rank := range map[*schema.Table]int{schema.Series: -4, schema.Points: -2} {
		ranks[s.Layout.LocalName(source.Name)] = rank
	}
	for _, view := range s.listMaterializedViews() {
		ranks[view.Name] = ranks[s.Layout.LocalName(view.Source.Name)] + 1
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(ranks[a], ranks[b]) })
	return names
}

func (s *Snapshot) listMaterializedViews() (views []schema.Object) {
	for _, m := range s.Layout.Migrations() {
		views = append(views, slices.DeleteFunc(m.Objects, func(o schema.Object) bool { return o.Source == nil })...)
	}
	return views
}

const (
	uuidMacro         = "{uuid}"
	identifierPattern = "(?:`(?:[^`\\\\]|\\\\.)*`|\\w+)"
)

// definitionPattern captures the kind of object in a create_table_query, and the text after its name.
var definitionPattern = regexp.MustCompile(`(?s)^CREATE (TABLE|VIEW) ` + identifierPattern + `\.` + identifierPattern + `(?: UUID '[^']*')?( .*)$`)

// buildCopyStatement returns the DDL that creates the object name on nodes of targetShards. It prefers
// the definition of a replica of the same shard, and keeps its UUID if that determines the Keeper path.
func (s *Snapshot) buildCopyStatement(inventory clusterInventory, name string, targetShards []string) (string, error) {
	// A copy of a materialized view would name its creator as DEFINER, which requires another privilege.
	for _, view := range s.listMaterializedViews() {
		if view.Name == name {
			return view.Create, nil
		}
	}
	instances := inventory.objects[name]
	replicas := slices.DeleteFunc(slices.Clone(instances), func(o clusterObject) bool { return !slices.Contains(targetShards, inventory.shards[o.Node]) })
	source := append(replicas, instances...)[0]
	match := definitionPattern.FindStringSubmatch(source.Definition)
	if match == nil {
		return "", fmt.Errorf("cannot parse the definition of %s on node %d of the cluster", s.Layout.QualifiedName(name), source.Node)
	}
	uuidClause := ""
	if strings.HasPrefix(source.Engine, "Replicated") && strings.Contains(source.Definition, uuidMacro) {
		if slices.ContainsFunc(replicas, func(o clusterObject) bool { return o.UUID != source.UUID }) {
			return "", fmt.Errorf("%s has several UUIDs in the shards that lack a replica of it, and so several Keeper paths: "+
				"run `typehouse schema up` with migrate_each_node: true and the new nodes in endpoint", s.Layout.QualifiedName(name))
		}
		uuidClause = " UUID " + schema.QuoteLiteral(source.UUID)
	}
	return "CREATE " + match[1] + " IF NOT EXISTS " + s.Layout.QualifiedName(name) + uuidClause + s.Layout.OnCluster() + match[2], nil
}

// createMissingObjects runs PlanMissingObjects, and reports whether it had steps.
func createMissingObjects(ctx context.Context, conn driver.Conn, layout schema.Layout) (hasSteps bool, err error) {
	if layout.Cluster == "" {
		return false, nil
	}
	s, err := Inspect(ctx, conn, layout)
	if err != nil {
		return false, err
	}
	_ = s.ReadHistory(ctx, conn) // fails while a shard lacks the history table
	steps, err := s.PlanMissingObjects(ctx, conn)
	if err != nil {
		return false, err
	}
	return len(steps) > 0, RunSteps(ctx, conn, layout.Database, steps)
}

// UpOnNewNodes is UpAtStartup if a node lacks objects that other nodes have, and otherwise changes nothing.
func UpOnNewNodes(ctx context.Context, conn driver.Conn, layout schema.Layout) error {
	if hasSteps, err := createMissingObjects(ctx, conn, layout); err != nil || !hasSteps {
		return err
	}
	return UpAtStartup(ctx, conn, layout)
}
