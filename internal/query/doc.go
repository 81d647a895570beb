// Package query is the read path: the SQL reader, the Jaeger protocol and the query metrics store.
package query
