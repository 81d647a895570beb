// Package dev is a separate module for the end-to-end tests, the benchmarks and the demo,
// so that their dependencies set no minimum version for users' builds.
package dev
