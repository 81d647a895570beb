package dashboard

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/typehouse/typehouse/internal/dev/devcollector"
)

// typedFilterMaps are the Maps that docs/dashboards.md recommends for filters.
var typedFilterMaps = FilterMaps{"attr_str", "attr_int", "resource_str"}

// LoadNativeSources reads the sources for spans or logs from the settings in docs/dashboards.
func LoadNativeSources(signal string) (sources Sources, err error) {
	if sources.HyperDX, err = loadHyperDXSource(signal); err != nil {
		return sources, err
	}
	sources.Grafana, err = loadGrafanaSource(signal)
	sources.HyperDX.FilterMaps, sources.Grafana.FilterMaps = typedFilterMaps, typedFilterMaps
	return sources, err
}

// decodeSettings decodes a YAML or JSON file in docs/dashboards.
func decodeSettings[T any](name string) (settings T, err error) {
	root, err := devcollector.FindRepositoryRoot()
	if err != nil {
		return settings, err
	}
	text, err := os.ReadFile(filepath.Join(root, "docs", "dashboards", name))
	if err == nil {
		err = yaml.Unmarshal(text, &settings)
	}
	return settings, err
}

type hyperDXSource struct {
	Kind string `yaml:"kind"`
	From struct {
		Table string `yaml:"tableName"`
	} `yaml:"from"`
	Timestamp          string `yaml:"timestampValueExpression"`
	DefaultSelect      string `yaml:"defaultTableSelectExpression"`
	Service            string `yaml:"serviceNameExpression"`
	TraceID            string `yaml:"traceIdExpression"`
	SpanID             string `yaml:"spanIdExpression"`
	ParentSpanID       string `yaml:"parentSpanIdExpression"`
	SpanName           string `yaml:"spanNameExpression"`
	SpanKind           string `yaml:"spanKindExpression"`
	Duration           string `yaml:"durationExpression"`
	StatusCode         string `yaml:"statusCodeExpression"`
	StatusMessage      string `yaml:"statusMessageExpression"`
	Severity           string `yaml:"severityTextExpression"`
	Body               string `yaml:"bodyExpression"`
	Attributes         string `yaml:"eventAttributesExpression"`
	ResourceAttributes string `yaml:"resourceAttributesExpression"`
	Events             string `yaml:"spanEventsValueExpression"`
	Links              string `yaml:"spanLinksValueExpression"`
}

func loadHyperDXSource(signal string) (Source, error) {
	all, err := decodeSettings[[]hyperDXSource]("hyperdx-sources.json")
	if err != nil {
		return Source{}, err
	}
	i := slices.IndexFunc(all, func(s hyperDXSource) bool { return s.Kind+"s" == signal })
	if i < 0 {
		return Source{}, fmt.Errorf("hyperdx-sources.json has no source for %s", signal)
	}
	s := all[i]
	return Source{
		Table: s.From.Table, Timestamp: s.Timestamp, DefaultSelect: s.DefaultSelect, Service: s.Service,
		TraceID: s.TraceID, SpanID: s.SpanID, ParentSpanID: s.ParentSpanID, SpanName: s.SpanName, Kind: s.SpanKind, Duration: s.Duration,
		StatusCode: s.StatusCode, StatusMessage: s.StatusMessage, Severity: s.Severity, Body: s.Body,
		Attributes: s.Attributes, ResourceAttributes: s.ResourceAttributes, Events: s.Events, Links: s.Links,
	}, nil
}

type grafanaProvisioning struct {
	DataSources [1]struct {
		JSONData struct{ Traces, Logs grafanaSignalSettings } `yaml:"jsonData"`
	} `yaml:"datasources"`
}

type grafanaSignalSettings struct {
	Table              string `yaml:"defaultTable"`
	TraceID            string `yaml:"traceIdColumn"`
	SpanID             string `yaml:"spanIdColumn"`
	ParentSpanID       string `yaml:"parentSpanIdColumn"`
	Service            string `yaml:"serviceNameColumn"`
	SpanName           string `yaml:"operationNameColumn"`
	StartTime          string `yaml:"startTimeColumn"`
	Duration           string `yaml:"durationColumn"`
	Attributes         string `yaml:"tagsColumn"`
	ResourceAttributes string `yaml:"serviceTagsColumn"`
	Kind               string `yaml:"kindColumn"`
	StatusCode         string `yaml:"statusCodeColumn"`
	StatusMessage      string `yaml:"statusMessageColumn"`
	TraceState         string `yaml:"stateColumn"`
	ScopeName          string `yaml:"instrumentationLibraryNameColumn"`
	ScopeVersion       string `yaml:"instrumentationLibraryVersionColumn"`
	Events             string `yaml:"traceEventsColumnPrefix"`
	Links              string `yaml:"traceLinksColumnPrefix"`
	Time               string `yaml:"timeColumn"`
	Severity           string `yaml:"levelColumn"`
	Body               string `yaml:"messageColumn"`
}

func loadGrafanaSource(signal string) (Source, error) {
	provisioning, err := decodeSettings[grafanaProvisioning]("grafana-datasource.yaml")
	s, logs := provisioning.DataSources[0].JSONData.Traces, provisioning.DataSources[0].JSONData.Logs
	if signal == "logs" {
		// The log settings have no keys for these two columns, which a user adds in the query builder.
		return Source{Table: logs.Table, Timestamp: logs.Time, Severity: logs.Severity, Body: logs.Body, TraceID: s.TraceID, Attributes: s.Attributes}, err
	}
	return Source{
		Table: s.Table, Timestamp: s.StartTime, Service: s.Service, TraceID: s.TraceID, SpanID: s.SpanID, ParentSpanID: s.ParentSpanID,
		SpanName: s.SpanName, Kind: s.Kind, Duration: s.Duration, StatusCode: s.StatusCode, StatusMessage: s.StatusMessage,
		TraceState: s.TraceState, ScopeName: s.ScopeName, ScopeVersion: s.ScopeVersion,
		Attributes: s.Attributes, ResourceAttributes: s.ResourceAttributes, Events: s.Events, Links: s.Links,
	}, err
}
