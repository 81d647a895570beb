// Package promqltest tests the PromQL storage against the exporter and a ClickHouse server,
// with Prometheus's own test corpus and with cases that are specific to OTLP.
package promqltest
