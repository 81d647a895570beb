package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestComparePrometheusResponses(t *testing.T) {
	wrapSeries := func(series string) []byte { return []byte(`{"data":{"result":[` + series + `]}}`) }
	const expected = `{"metric":{"a":"b"},"values":[[1,"100"],[2,"NaN"],[3,"0"]]}`
	assert.NoError(t, comparePrometheusResponses(wrapSeries(`{"metric":{"a":"b"},"values":[[1,"100.00000001"],[2,"NaN"],[3,"0"]]}`), wrapSeries(expected), false))
	for actual, expectedMessage := range map[string]string{
		`{"metric":{"a":"b"},"values":[[1,"100.001"],[2,"NaN"],[3,"0"]]}`: "has the sample",
		`{"metric":{"a":"b"},"values":[[1,"100"],[2,"1"],[3,"0"]]}`:       "has the sample",
		`{"metric":{"a":"b"},"values":[[1,"100"],[2,"NaN"],[4,"0"]]}`:     "has the sample",
		`{"metric":{"a":"b"},"value":[1,"100"]}`:                          "has 1 samples",
		`{"metric":{"a":"c"},"value":[1,"100"]}`:                          "is missing",
		expected + `,{"metric":{},"value":[1,"1"]}`:                       "has 2 elements",
		expected + "," + expected:                                         "duplicate",
	} {
		assert.ErrorContains(t, comparePrometheusResponses(wrapSeries(actual), wrapSeries(expected), false), expectedMessage, actual)
	}
	assert.ErrorContains(t, comparePrometheusResponses(wrapSeries(""), wrapSeries(""), false), "empty")
	assert.NoError(t, comparePrometheusResponses([]byte(`{"data":[{"a":"1","b":"2"}]}`), []byte(`{"data":[{"b":"2","a":"1"}]}`), true))
	assert.ErrorContains(t, comparePrometheusResponses([]byte(`{"data":["a"]}`), []byte(`{"data":["b"]}`), true), "is missing")
}
