// Package replicatore2e tests the replicator against SeaweedFS and moto. Run `make test-replicator`.
package replicatore2e
