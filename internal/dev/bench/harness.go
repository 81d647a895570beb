package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A harness starts testbeds and defines the flags that the benchmarks share.
type harness struct {
	variants []*variant
	// keepDirectory and profileDirectory are empty unless -keep and -profile are set.
	keepDirectory, profileDirectory string
	// serverLogsEnabled enables query_log and part_log, which add server CPU overhead.
	serverLogsEnabled bool
	// skipWarmUp omits the warm-up item, whose parts would skew the disk usage of a small data set.
	skipWarmUp bool
	binaries   map[*variant]string
}

func newHarness(flags *flag.FlagSet) *harness {
	h := &harness{variants: defaultVariants, binaries: map[*variant]string{}}
	flags.Func("only", "comma-separated `variants` to run: typehouse, contrib, floor (nop exporter), and on request "+
		"v167 (contrib on v0.167's schema) and adopted (Typehouse after schema adopt)", h.selectVariants)
	flags.Func("keep", "keep each server's data and the collector's config and log in `DIR`/VARIANT-SIGNAL", newAbsolutePathSetter(&h.keepDirectory))
	flags.Func("profile", "write each collector's CPU profile to `DIR`/VARIANT-SIGNAL.pprof", newAbsolutePathSetter(&h.profileDirectory))
	return h
}

func newAbsolutePathSetter(target *string) func(string) error {
	return func(path string) (err error) {
		*target, err = filepath.Abs(path)
		return err
	}
}

func (h *harness) selectVariants(names string) error {
	h.variants = nil
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(allVariants, func(v *variant) bool { return v.name == strings.TrimSpace(name) })
		if i < 0 {
			return fmt.Errorf("unknown variant %q: expected typehouse, contrib, floor, v167 or adopted", name)
		}
		h.variants = append(h.variants, allVariants[i])
	}
	return nil
}

// buildCollectors builds the collectors of the selected variants. Call it before any measurement.
func (h *harness) buildCollectors(ctx context.Context) error {
	for _, v := range h.variants {
		if err := h.buildVariant(ctx, v); err != nil {
			return fmt.Errorf("build %s: %w", v.name, err)
		}
	}
	return nil
}

// buildVariant builds each collector that v needs, once. A variant with a base needs contrib's, which creates the tables.
func (h *harness) buildVariant(ctx context.Context, v *variant) (err error) {
	switch {
	case h.binaries[v] != "":
	case v.base == nil:
		h.binaries[v], err = buildCollector(ctx, v)
	default:
		err = errors.Join(h.buildVariant(ctx, v.base), h.buildVariant(ctx, contrib))
		h.binaries[v] = h.binaries[v.base]
	}
	return err
}

// withTestbed starts a testbed, stores one warm-up item unless skipWarmUp is set, calls use, and
// closes the testbed.
func (h *harness) withTestbed(ctx context.Context, v *variant, sc scenario, use func(*testbed) error) error {
	tb := &testbed{variant: v, scenario: sc}
	err := tb.start(ctx, h)
	if err == nil {
		err = use(tb)
	}
	if err != nil && ctx.Err() == nil && tb.collector != nil {
		const logTailBytes = 3000
		log := tb.collector.Output()
		logProgress("Tail of the %s collector log:\n%s", v.name, log[max(0, len(log)-logTailBytes):])
	}
	if err = errors.Join(err, tb.close()); err != nil {
		return fmt.Errorf("%s: %w", v.name, err)
	}
	return nil
}
