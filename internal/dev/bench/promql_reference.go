package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb"
)

const lookbackDelta = 5 * time.Minute

var promqlParser = parser.NewParser(parser.Options{})

// A referenceServer serves the benchmark's queries over HTTP from Prometheus's TSDB and engine,
// with the defaults of the Prometheus server.
type referenceServer struct {
	db     *tsdb.DB
	engine *promql.Engine
	http   *httptest.Server
}

func startReferenceServer(directory string) (*referenceServer, error) {
	options := tsdb.DefaultOptions()
	// The server limits a block to a tenth of its default retention of 15 days.
	options.MaxBlockDuration, options.RetentionDuration = (36 * time.Hour).Milliseconds(), 0
	db, err := tsdb.Open(directory, nil, nil, options, nil)
	if err != nil {
		return nil, err
	}
	s := &referenceServer{db: db, engine: promql.NewEngine(promql.EngineOpts{
		MaxSamples: 50_000_000, Timeout: 2 * time.Minute, LookbackDelta: lookbackDelta, Parser: promqlParser,
	})}
	mux := http.NewServeMux()
	for route, encodeData := range map[string]func(*http.Request) ([]byte, error){
		"query": s.evaluateQuery, "query_range": s.evaluateQuery, "series": s.lookUpMetadata, "labels": s.lookUpMetadata, "label/{name}/values": s.lookUpMetadata,
	} {
		mux.HandleFunc(prometheusAPIPrefix+route, func(w http.ResponseWriter, r *http.Request) {
			data, err := encodeData(r)
			if err != nil {
				http.Error(w, err.Error(), http.StatusUnprocessableEntity)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"status":"success","data":%s}`, data)
		})
	}
	s.http = httptest.NewServer(mux)
	return s, nil
}

func (s *referenceServer) close() error {
	s.http.Close()
	return errors.Join(s.engine.Close(), s.db.Close())
}

// parseSeconds returns the integer parameter name, or 0 if it is absent.
func parseSeconds(r *http.Request, name string) int64 {
	seconds, _ := strconv.ParseInt(r.FormValue(name), 10, 64)
	return seconds
}

func (s *referenceServer) evaluateQuery(r *http.Request) (data []byte, err error) {
	var query promql.Query
	if step := parseSeconds(r, "step"); step > 0 {
		query, err = s.engine.NewRangeQuery(r.Context(), s.db, nil, r.FormValue("query"),
			time.Unix(parseSeconds(r, "start"), 0), time.Unix(parseSeconds(r, "end"), 0), time.Duration(step)*time.Second)
	} else {
		query, err = s.engine.NewInstantQuery(r.Context(), s.db, nil, r.FormValue("query"), time.Unix(parseSeconds(r, "time"), 0))
	}
	if err != nil {
		return nil, err
	}
	defer query.Close()
	result := query.Exec(r.Context())
	if result.Err != nil {
		return nil, result.Err
	}
	return encodeResult(result.Value)
}

// encodeResult encodes samples without reflection, as Prometheus's API does.
func encodeResult(result parser.Value) ([]byte, error) {
	data := fmt.Appendf(nil, `{"resultType":%q,"result":[`, result.Type())
	var errs error
	appendMetric := func(metric labels.Labels) {
		encoded, err := metric.MarshalJSON()
		data, errs = append(append(data, `{"metric":`...), encoded...), errors.Join(errs, err)
	}
	trimComma := func() []byte { return bytes.TrimSuffix(data, []byte(",")) }
	switch value := result.(type) {
	case promql.Vector:
		for _, sample := range value {
			appendMetric(sample.Metric)
			data = append(appendSampleJSON(append(data, `,"value":`...), sample.T, sample.F), "},"...)
		}
	case promql.Matrix:
		for _, series := range value {
			appendMetric(series.Metric)
			data = append(data, `,"values":[`...)
			for _, point := range series.Floats {
				data = append(appendSampleJSON(data, point.T, point.F), ',')
			}
			data = append(trimComma(), "]},"...)
		}
	}
	return append(trimComma(), "]}"...), errs
}

func appendSampleJSON(buffer []byte, millis int64, value float64) []byte {
	buffer = strconv.AppendFloat(append(buffer, '['), float64(millis)/1000, 'f', -1, 64)
	buffer = strconv.AppendFloat(append(buffer, `,"`...), value, 'f', -1, 64)
	return append(buffer, `"]`...)
}

func (s *referenceServer) lookUpMetadata(r *http.Request) (data []byte, err error) {
	var matchers []*labels.Matcher
	if selector := r.FormValue("match[]"); selector != "" {
		if matchers, err = promqlParser.ParseMetricSelector(selector); err != nil {
			return nil, err
		}
	}
	start, end := 1000*parseSeconds(r, "start"), 1000*parseSeconds(r, "end")
	if r.URL.Path == prometheusAPIPrefix+"series" {
		list, err := s.listSeries(r.Context(), start, end, matchers)
		if err != nil {
			return nil, err
		}
		return json.Marshal(list)
	}
	querier, err := s.db.Querier(start, end)
	if err != nil {
		return nil, err
	}
	defer querier.Close()
	var list []string
	if name := r.PathValue("name"); name != "" {
		list, _, err = querier.LabelValues(r.Context(), name, nil, matchers...)
	} else {
		list, _, err = querier.LabelNames(r.Context(), nil, matchers...)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(list)
}

// listSeries reads only the index. start and end are in milliseconds.
func (s *referenceServer) listSeries(ctx context.Context, start, end int64, matchers []*labels.Matcher) (list []labels.Labels, err error) {
	querier, err := s.db.Querier(start, end)
	if err != nil {
		return nil, err
	}
	defer querier.Close()
	set := querier.Select(ctx, false, &storage.SelectHints{Start: start, End: end, Func: "series"}, matchers...)
	for set.Next() {
		list = append(list, set.At().Labels())
	}
	return list, set.Err()
}
