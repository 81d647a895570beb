package query

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInvalidParameterErrors(t *testing.T) {
	a := newTestDatabase(t).startExtension()
	for query, parameter := range map[string]string{
		"traces/xyz":                                    "id",
		"traces&servce=cart":                            "servce",
		"traces&min_duration=100":                       "min_duration",
		"traces&min_duration=2s&max_duration=1s":        "max_duration",
		"traces&attr=k<ten":                             "attr",
		"traces&attr_int=k=ten":                         "attr_int",
		"traces&attr_bool=k>true":                       "attr_bool",
		"traces&name=a&name=b":                          "name",
		"traces" + strings.Repeat("&attr=k", 65):        "attr",
		"logs&time_from=03/04/2026":                     "time_from",
		"logs&time_from=2026-03-04&time_to=2026-03-03":  "time_to",
		"logs&min_severity=invalid":                     "min_severity",
		"logs&text=\xff":                                "text",
		"services&start_from=-1":                        "start_from",
		"services&result_size=100001":                   "result_size",
		"metrics":                                       "metric_type",
		"metrics&metric_type=m&aggregate=sum":           "step",
		"metrics&metric_type=m&step=0s":                 "step",
		"metrics&metric_type=m&step=1m&aggregate=modal": "aggregate",
		"metrics/tag-values":                            "tag_key",
	} {
		parts := strings.Split(query, "&")
		e := a.requireError(http.StatusBadRequest, parts[0], parts[1:]...)
		assert.Equal(t, parameter, e.Parameter, query)
		assert.Contains(t, e.Message, parameter+": ", query)
	}
	a.requireError(http.StatusRequestURITooLong, "logs", "text="+strings.Repeat("x", maxQueryBytes))
	a.requireError(http.StatusNotFound, "spans")
	for _, call := range a.callAllRoutes() {
		assert.False(t, call.ok, "%s succeeded without a schema", call.route)
	}
	assert.Contains(t, a.requireError(http.StatusServiceUnavailable, "services").Message, "do not exist yet")

	r, err := a.sendRequest(t.Context(), "/api/v1/openapi.yaml")
	require.NoError(t, err)
	assert.Equal(t, openAPISpec, r.body)
}
