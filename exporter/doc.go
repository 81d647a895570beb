// Package exporter stores traces, metrics and logs in ClickHouse with
// every type and field intact.
package exporter
