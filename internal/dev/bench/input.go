package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

// workloadStart is midnight UTC, so that the partition count does not depend on the time of day of a run.
var workloadStart = time.Now().UTC().Truncate(24 * time.Hour).Add(-24 * time.Hour)

// input is marshaled before the run, and every variant receives the same bytes.
type input struct {
	requests []otlptest.Request
	// singlePass is set only for file input, and contains the file's data once. Disk usage is measured
	// on it, because repeated data has an unrealistic compression ratio.
	singlePass []otlptest.Request
}

func countItems(requests []otlptest.Request) (items int) {
	for _, request := range requests {
		items += request.Items
	}
	return items
}

// generateRequests yields the scenario's generated workload. It is deterministic, so a large load
// need not be held in memory.
func (s scenario) generateRequests() iter.Seq[otlptest.Request] {
	return func(yield func(otlptest.Request) bool) {
		g := workload.New(s.seed, workload.Options{
			Start: workloadStart, Series: s.seriesCount, UniqueValues: s.uniqueValues,
			ResourceAttributeCount: s.resourceAttributeCount, PodLifetime: s.podLifetime,
		})
		for remaining := s.computeItemCount(); remaining > 0; remaining -= s.computeRequestSize() {
			if !yield(generateRequest(g, s.signal, min(remaining, s.computeRequestSize()))) {
				return
			}
		}
	}
}

func generateRequest(g *workload.Generator, signal otlptest.Signal, itemCount int) otlptest.Request {
	switch signal {
	case otlptest.Traces:
		return otlptest.TracesRequest(g.Traces(itemCount))
	case otlptest.Metrics:
		return otlptest.MetricsRequest(g.Metrics(itemCount))
	default:
		return otlptest.LogsRequest(g.Logs(itemCount))
	}
}

func (s scenario) loadInput() (input, error) {
	if s.file == "" {
		return input{requests: slices.Collect(s.generateRequests())}, nil
	}
	all, err := otlptest.ReadFile(s.file)
	if err != nil {
		return input{}, err
	}
	data := filterSignal(all, s.signal)
	firstPass := data.Requests()
	itemsPerPass := countItems(firstPass)
	if itemsPerPass == 0 {
		return input{}, fmt.Errorf("%s contains no %s", s.file, s.signal)
	}
	requests, random := slices.Clone(firstPass), rand.New(rand.NewPCG(s.seed, 1))
	for items := itemsPerPass; items < s.computeItemCount(); items += itemsPerPass {
		rewriteForNextPass(data, random)
		requests = append(requests, data.Requests()...)
	}
	if s.requestSize > 0 {
		requests = otlptest.Regroup(requests, s.requestSize)
	}
	// Without -items or -request, whole passes are sent.
	if s.itemCount > 0 || s.requestSize > 0 {
		requests = truncateRequests(requests, s.computeItemCount())
	}
	return input{requests, otlptest.Regroup(firstPass, defaultRequestSize)}, nil
}

// compressRequests replaces the body of each request with its gzip encoding.
func compressRequests(requests []otlptest.Request) error {
	writer := gzip.NewWriter(nil)
	for i := range requests {
		var body bytes.Buffer
		writer.Reset(&body)
		if _, err := writer.Write(requests[i].Body); err != nil {
			return err
		}
		if err := writer.Close(); err != nil {
			return err
		}
		requests[i].Body = body.Bytes()
	}
	return nil
}

// truncateRequests returns the shortest prefix of requests that has at least itemCount items.
func truncateRequests(requests []otlptest.Request, itemCount int) []otlptest.Request {
	for i, request := range requests {
		if itemCount -= request.Items; itemCount <= 0 {
			return requests[:i+1]
		}
	}
	return requests
}

func filterSignal(data otlptest.Data, signal otlptest.Signal) otlptest.Data {
	switch signal {
	case otlptest.Traces:
		return otlptest.Data{Traces: data.Traces}
	case otlptest.Metrics:
		return otlptest.Data{Metrics: data.Metrics}
	default:
		return otlptest.Data{Logs: data.Logs}
	}
}

// splitBySignal returns a copy of s for each signal that it selects.
func (s scenario) splitBySignal() ([]scenario, error) {
	if s.signal != "" {
		return []scenario{s}, nil
	}
	present := signals
	if s.file != "" {
		data, err := otlptest.ReadFile(s.file)
		if err != nil {
			return nil, err
		}
		present = slices.DeleteFunc(slices.Clone(signals), func(signal otlptest.Signal) bool {
			return countItems(filterSignal(data, signal).Requests()) == 0
		})
		if len(present) == 0 {
			return nil, fmt.Errorf("%s contains no items", s.file)
		}
	}
	var all []scenario
	for _, s.signal = range present {
		all = append(all, s)
	}
	return all, nil
}
