package s3_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/s3"
)

// valueGroups holds JSON values. A generated column takes its values from one or two groups.
var valueGroups = [][]string{
	{"1", "-7", "9007199254740993"},
	{"2.0", "2.5", "1e3"},
	{"18446744073709551615", "123456789012345678901234567890"},
	{"true", "false"},
	{"null", `""`},
	{`"a"`, `"é, b"`, `"007"`},
	{`"2024-01-02"`, `"1960-01-02"`, `"9999-12-31"`},
	{`"2024-01-02T03:04:05Z"`, `"2024-01-02 03:04:05.678"`, `"0001-01-01 00:00:00"`},
	{`"01/02/2024"`, `"01/02/2024 03:04:05"`, `"2 Jan 2024"`},
	{"[]", "[1,2]", "[1.5,null]", `["01/02/2024 03:04:05"]`},
	{"{}", `{"a":1}`, `{"b":{"c":"x"}}`, `{"a":"2024-01-02"}`},
}

// generateObjects returns two files of rowCount rows each, with the same column names.
func generateObjects(random *rand.Rand, rowCount int) map[string]string {
	columns := make([][]string, 4)
	for i := range columns {
		for range 1 + random.IntN(2) {
			columns[i] = append(columns[i], valueGroups[random.IntN(len(valueGroups))]...)
		}
	}
	objects := map[string]string{}
	for _, name := range []string{"a", "b"} {
		jsonLines, csvLines := []string{}, []string{"id,c0,c1,c2,c3"}
		for id := range rowCount {
			jsonLine, csvLine := fmt.Sprintf(`{"id":%d`, id), fmt.Sprint(id)
			for i, values := range columns {
				value := values[random.IntN(len(values))]
				jsonLine += fmt.Sprintf(`,"c%d":%s`, i, value)
				if value[0] == '[' || value[0] == '{' {
					value = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
				}
				csvLine += "," + strings.TrimPrefix(value, "null")
			}
			jsonLines, csvLines = append(jsonLines, jsonLine+"}"), append(csvLines, csvLine)
		}
		bom, lineEnd := []string{"", "\uFEFF"}[random.IntN(2)], []string{"\n", "\r\n"}[random.IntN(2)]
		if random.IntN(2) == 0 {
			objects[name+".json"] = bom + strings.Join(jsonLines, lineEnd)
		} else {
			objects[name+".csv"] = bom + strings.Join(csvLines, lineEnd)
		}
	}
	return objects
}

func TestInferredTableLoadsItsSample(t *testing.T) {
	const rowCount = 3
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			objects := generateObjects(rand.New(rand.NewPCG(seed, 1)), rowCount)
			_, h := newHarness(t, "n Int8", objects)
			client, err := db.Dial(t.Context(), &h.ClickHouse)
			require.NoError(t, err)
			defer client.Close()
			awsConfig, err := h.AWS.LoadSDKConfig(t.Context())
			require.NoError(t, err)
			inferrer := s3.SchemaInferrer{Client: client}
			require.NoError(t, inferrer.AddBucket(t.Context(), s3.OpenBucket(t.Context(), awsConfig, h.S3[0])), objects)
			require.NoError(t, inferrer.WidenColumns(t.Context()), objects)
			h.S3[0].Table = "inferred"
			inferredDDL := inferrer.FormatDDL(h.Database + ".inferred")
			h.RunSQL(inferredDDL)
			require.NoError(t, h.Poll())
			assert.Equal(t, fmt.Sprint(2*rowCount), h.RunSQL("SELECT count() FROM db.inferred"), "%s %q %v", inferredDDL, objects, h.ReadFailures())
		})
	}
}
