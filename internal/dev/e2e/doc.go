// Package e2e contains the tests that run the collector binary.
package e2e
