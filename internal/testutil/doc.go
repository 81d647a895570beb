// Package testutil contains the helpers that unit tests import: servers, a fault-injection proxy and OTLP generators.
package testutil
