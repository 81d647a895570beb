package sqltext

import (
	"fmt"
	"regexp"

	"github.com/typehouse/typehouse/internal/schema"
)

// replicatedEngine captures the engine's name without "Replicated", and the
// arguments that follow the Keeper path and the replica name.
var replicatedEngine = regexp.MustCompile(`^Replicated(\w*MergeTree)(?:\((?:'(?:[^'\\]|\\.)*', '(?:[^'\\]|\\.)*'(?:, )?)?((?:\([^)]*\)|[^)])*)\))?`)

// RemoveReplication rewrites an engine clause so that it needs no Keeper.
func RemoveReplication(engine string) string {
	return replicatedEngine.ReplaceAllString(engine, "$1($2)")
}

// ReplaceKeeperPath rewrites a replicated engine clause to use path and replica.
// It returns false if the engine is not replicated. A path with {uuid} is also replaced,
// because ClickHouse accepts that macro only with ON CLUSTER or in a Replicated database.
func ReplaceKeeperPath(engine, path, replica string) (rewritten string, isReplaced bool) {
	match := replicatedEngine.FindStringSubmatch(engine)
	if match == nil {
		return engine, false
	}
	arguments := schema.QuoteLiteral(path) + ", " + schema.QuoteLiteral(replica)
	if match[2] != "" {
		arguments += ", " + match[2]
	}
	return fmt.Sprintf("Replicated%s(%s)%s", match[1], arguments, engine[len(match[0]):]), true
}
