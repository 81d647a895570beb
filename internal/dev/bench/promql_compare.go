package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/prometheus/common/model"
)

const relativeTolerance = 1e-9

// decodePrometheusResponse returns the samples by label set. The elements of a look-up's response have no samples.
func decodePrometheusResponse(body []byte, isLookup bool) (map[string][]model.SamplePair, error) {
	samplesByKey := map[string][]model.SamplePair{}
	var elementCount int
	if isLookup {
		var response struct {
			Data []json.RawMessage `json:"data"`
		}
		if err := json.Unmarshal(body, &response); err != nil {
			return nil, err
		}
		elementCount = len(response.Data)
		for _, element := range response.Data {
			key := string(element)
			if metric := (model.Metric{}); json.Unmarshal(element, &metric) == nil {
				key = metric.String()
			}
			samplesByKey[key] = nil
		}
	} else {
		var response struct {
			Data struct {
				Result []struct {
					Metric model.Metric       `json:"metric"`
					Value  *model.SamplePair  `json:"value"`
					Values []model.SamplePair `json:"values"`
				} `json:"result"`
			} `json:"data"`
		}
		if err := json.Unmarshal(body, &response); err != nil {
			return nil, err
		}
		elementCount = len(response.Data.Result)
		for _, series := range response.Data.Result {
			if series.Value != nil {
				series.Values = append(series.Values, *series.Value)
			}
			samplesByKey[series.Metric.String()] = series.Values
		}
	}
	if len(samplesByKey) != elementCount {
		return nil, errors.New("the result has duplicate elements")
	}
	return samplesByKey, nil
}

// comparePrometheusResponses returns the first difference as an error. An empty expected result is an error.
func comparePrometheusResponses(actualBody, expectedBody []byte, isLookup bool) error {
	actual, actualErr := decodePrometheusResponse(actualBody, isLookup)
	expected, expectedErr := decodePrometheusResponse(expectedBody, isLookup)
	if err := errors.Join(actualErr, expectedErr); err != nil {
		return err
	}
	if len(expected) == 0 {
		return errors.New("the expected result is empty")
	}
	for key, expectedSamples := range expected {
		samples, ok := actual[key]
		if !ok {
			return fmt.Errorf("%s is missing", key)
		}
		if len(samples) != len(expectedSamples) {
			return fmt.Errorf("%s has %d samples, expected %d", key, len(samples), len(expectedSamples))
		}
		for i, e := range expectedSamples {
			a := samples[i]
			if a.Timestamp != e.Timestamp || !isWithinTolerance(a.Value, e.Value) {
				return fmt.Errorf("%s has the sample %s, expected %s", key, a, e)
			}
		}
	}
	if len(actual) != len(expected) {
		return fmt.Errorf("the result has %d elements, expected %d", len(actual), len(expected))
	}
	return nil
}

func isWithinTolerance(actual, expected model.SampleValue) bool {
	return actual.Equal(expected) || math.Abs(float64((actual-expected)/expected)) <= relativeTolerance
}
