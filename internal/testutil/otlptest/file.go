package otlptest

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Data holds requests as pdata, in order within each signal.
type Data struct {
	Traces  []ptrace.Traces
	Metrics []pmetric.Metrics
	Logs    []plog.Logs
}

// Requests marshals all of d: traces, then metrics, then logs.
func (d Data) Requests() []Request {
	return slices.Concat(marshalAll(d.Traces, TracesRequest), marshalAll(d.Metrics, MetricsRequest), marshalAll(d.Logs, LogsRequest))
}

// ReadFile reads OTLP/JSON requests of any signal. A request may span several lines. The file is
// decompressed if path ends in .gz.
func ReadFile(path string) (Data, error) {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return Data{}, err
	}
	defer func() { _ = file.Close() }()
	var reader io.Reader = file
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		if reader, err = gzip.NewReader(file); err != nil {
			return Data{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	decoder := json.NewDecoder(transform.NewReader(reader, unicode.BOMOverride(transform.Nop)))
	var data Data
	for number := 1; ; number++ {
		var request json.RawMessage
		err := decoder.Decode(&request)
		if errors.Is(err, io.EOF) {
			return data, nil
		}
		if err == nil {
			err = data.appendRequest(request)
		}
		if err != nil {
			return Data{}, fmt.Errorf("%s: request %d: %w", path, number, err)
		}
	}
}

func (d *Data) appendRequest(request []byte) error {
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(request, &keys); err != nil {
		return fmt.Errorf("not an OTLP/JSON object: %w", err)
	}
	var errs []error
	for key := range keys {
		switch key {
		case "resourceSpans", "resource_spans":
			errs = append(errs, appendParsed(&d.Traces, request, new(ptrace.JSONUnmarshaler).UnmarshalTraces))
		case "resourceMetrics", "resource_metrics":
			errs = append(errs, appendParsed(&d.Metrics, request, new(pmetric.JSONUnmarshaler).UnmarshalMetrics))
		case "resourceLogs", "resource_logs":
			errs = append(errs, appendParsed(&d.Logs, request, new(plog.JSONUnmarshaler).UnmarshalLogs))
		}
	}
	if len(errs) == 0 && len(keys) > 0 {
		return errors.New("no resourceSpans, resourceMetrics or resourceLogs")
	}
	return errors.Join(errs...)
}

func appendParsed[T any](destination *[]T, request []byte, parse func([]byte) (T, error)) error {
	parsed, err := parse(request)
	if err == nil {
		*destination = append(*destination, parsed)
	}
	return err
}
