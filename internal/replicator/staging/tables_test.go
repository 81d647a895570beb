package staging

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/typehouse/typehouse/internal/replicator/db"
)

func TestStagingTableOfAReplicatedTableHasADistinctKeeperPath(t *testing.T) {
	for engine, expected := range map[string]string{
		"MergeTree ORDER BY n": "",
		"ReplicatedMergeTree('/clickhouse/tables/{uuid}/{shard}', '{replica}') ORDER BY n": " ENGINE = ReplicatedMergeTree('/clickhouse/typehouse/stage', 'stage') ORDER BY n",
		"ReplicatedReplacingMergeTree('/a/b', '{replica}', v, d) ORDER BY n":               " ENGINE = ReplicatedReplacingMergeTree('/clickhouse/typehouse/stage', 'stage', v, d) ORDER BY n",
	} {
		table := &db.Table{Name: db.TableName{Database: "db", Table: "t"}, EngineFull: engine}
		assert.Equal(t, "AS `db`.`t`"+expected, buildStagingDDL(table, db.TableName{Database: "db", Table: "stage"}))
	}
}
