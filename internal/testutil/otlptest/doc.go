// Package otlptest generates, reads, sends and compares OTLP data for tests, the demo and the benchmarks.
package otlptest
