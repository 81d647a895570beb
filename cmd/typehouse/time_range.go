package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/typehouse/typehouse/internal/codec/timeparse"
	"github.com/typehouse/typehouse/internal/query/reader"
)

// addTimeRangeFlags defines --from and --to, which parseTimeRangeFlags reads.
func addTimeRangeFlags(cmd *cobra.Command) {
	cmd.Flags().String("from", "", "the inclusive start `TIME`, such as 2026-03-01 or 2026-03-01T12:00:00Z (default zone UTC)")
	cmd.Flags().String("to", "", "the exclusive end `TIME`")
}

func parseTimeRangeFlags(cmd *cobra.Command) (r reader.TimeRange, err error) {
	for name, bound := range map[string]*time.Time{"from": &r.From, "to": &r.To} {
		flag := cmd.Flags().Lookup(name)
		if !flag.Changed {
			continue
		}
		// The zero time would mean an unbounded range.
		var ok bool
		if *bound, ok = timeparse.Parse(flag.Value.String()); !ok || bound.IsZero() {
			return r, fmt.Errorf("--%s %q is not a time: use a form such as 2026-03-01 or 2026-03-01T12:00:00Z", name, flag.Value)
		}
	}
	if !r.To.IsZero() && !r.From.Before(r.To) {
		return r, errors.New("--from must be earlier than --to")
	}
	return r, nil
}
