// Package differential tests the views against contrib's ClickHouse exporter. It is in the
// development module so that users of Typehouse do not inherit that dependency.
package differential
