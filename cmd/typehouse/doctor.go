package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

var errCheckFailed = errors.New("a check failed")

// severity is the result of a check. A failure prevents writes or gives wrong results, and a warning may be intended.
type severity string

const (
	checkPassed  severity = "ok"
	checkWarning severity = "warning"
	checkFailed  severity = "failed"
)

type finding struct {
	// Address is empty for a check of the config or of this host.
	Address string   `json:"address,omitempty"`
	Check   string   `json:"check"`
	Status  severity `json:"status"`
	Message string   `json:"message"`
	Fix     string   `json:"fix,omitempty"`
}

// diagnosis collects the findings of `doctor`.
type diagnosis struct {
	Findings []finding `json:"checks"`
	// address is the server that is being checked.
	address string
}

func (d *diagnosis) addPass(check, format string, args ...any) {
	d.addFinding(checkPassed, check, fmt.Sprintf(format, args...), "")
}

func (d *diagnosis) addFinding(status severity, check, message, fix string) {
	d.Findings = append(d.Findings, finding{d.address, check, status, message, fix})
}

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "doctor", Short: "Check a config against its server, and name the fix for each failure", Args: cobra.NoArgs}
	configSource, printsJSON := newConfigLoader(cmd), addJSONFlag(cmd)
	maxAge := cmd.Flags().Duration("max-age", 15*time.Minute, "warn if the newest row of a signal is older")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, d := cmd.Context(), &diagnosis{}
		cfg, err := configSource.exporter(ctx)
		if errors.Is(err, errNoSource) {
			return err
		} else if err != nil {
			d.addFinding(checkFailed, "config", err.Error(), "correct the config; docs/configuration.md lists the keys")
		} else {
			signals := allSignals
			if configSource.hasConfig() {
				signals = d.checkCollectorConfig(ctx, configSource, cfg)
			}
			d.checkServers(ctx, cfg, serverCheckOptions{signals, *maxAge, configSource.hasConfig()})
		}
		if *printsJSON {
			err = printJSON(cmd, d)
		} else {
			d.print(cmd)
		}
		if slices.ContainsFunc(d.Findings, func(f finding) bool { return f.Status == checkFailed }) {
			return cmp.Or(ctx.Err(), errCheckFailed)
		}
		return err
	}
	return cmd
}

func (d *diagnosis) print(cmd *cobra.Command) {
	var address string
	for _, f := range d.Findings {
		if f.Address != address {
			address = f.Address
			printf(cmd, "\n%s\n", address)
		}
		printf(cmd, "%-8s %-14s %s\n", f.Status, f.Check, strings.Join(strings.Fields(f.Message), " "))
		if f.Fix != "" {
			printf(cmd, "%-23s Fix: %s\n", "", f.Fix)
		}
	}
}
