package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/typehouse/typehouse/internal/replicator"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/dynamodb"
	"github.com/typehouse/typehouse/internal/replicator/staging"
	"github.com/typehouse/typehouse/internal/replicator/state"
)

const (
	defaultFailureLimit = 10
	// busyRetryDelay is the delay between polls while another replicator loads the table.
	busyRetryDelay = 200 * time.Millisecond
)

func newTableStatus(configSource *tableConfigSource) *cobra.Command {
	var failureLimit uint
	var printsJSON *bool
	cmd := &cobra.Command{
		Use:   "status [TABLE...]",
		Short: "Show each source's progress, lag and failures",
		RunE: configSource.wrapHandler(func(cmd *cobra.Command, tables []string, config *replicator.Config, client *db.Client) error {
			statuses, err := listSourceStatuses(cmd.Context(), config, client, tables, int(failureLimit))
			if err != nil {
				return err
			}
			if *printsJSON {
				return printStatusesJSON(cmd, statuses)
			}
			return printStatuses(cmd, statuses)
		}),
	}
	printsJSON = addJSONFlag(cmd)
	cmd.Flags().UintVar(&failureLimit, "failures", defaultFailureLimit, "the maximum number of recent failures to list for each source")
	return cmd
}

func newTableRetry(configSource *tableConfigSource) *cobra.Command {
	return &cobra.Command{
		Use:   "retry [TABLE...]",
		Short: "Retry the failed objects and items, and load any new ones",
		RunE: configSource.wrapHandler(func(cmd *cobra.Command, tables []string, config *replicator.Config, client *db.Client) error {
			ctx := cmd.Context()
			pollers, err := config.NewPollers(ctx)
			if err != nil {
				return err
			}
			if len(pollers) == 0 {
				return errors.New("no mappings are configured: pass --config FILE with a typehouse_replicator that has s3 or dynamodb mappings")
			}
			if pollers, err = filterByTable(pollers, config, tables, func(p *replicator.Poller) string { return p.Table.String() }); err != nil {
				return err
			}
			var errs []error
			for _, poller := range pollers {
				if err := retryFailures(cmd, poller, client); err != nil {
					errs = append(errs, fmt.Errorf("%s: %w", poller.Source, err))
				}
			}
			statuses, err := listSourceStatuses(ctx, config, client, tables, defaultFailureLimit)
			if slices.ContainsFunc(statuses, func(s state.Status) bool { return s.UnloadedCount > 0 }) {
				errs = append(errs, errors.New("some objects or items still fail to load"))
			}
			return errors.Join(append(errs, err, printStatuses(cmd, statuses))...)
		}),
	}
}

// retryFailures runs one poll with RetryFailed. It waits while another replicator is loading the table.
func retryFailures(cmd *cobra.Command, poller *replicator.Poller, client *db.Client) error {
	poller.RetryFailed = true
	for hasWaited := false; ; hasWaited = true {
		if err := poller.Poll(cmd.Context(), client); !errors.Is(err, staging.ErrBusy) {
			return err
		}
		if !hasWaited {
			cmd.PrintErrf("Waiting for another replicator, which is loading %s.\n", poller.Table)
		}
		time.Sleep(busyRetryDelay)
	}
}

// listSourceStatuses returns the status of each mapping in config. If there are no
// mappings, it returns the status of every source that has been polled.
func listSourceStatuses(ctx context.Context, config *replicator.Config, client *db.Client, tables []string, failureLimit int) ([]state.Status, error) {
	pollers, err := config.NewPollers(ctx)
	if err != nil {
		return nil, err
	}
	statuses, err := state.ListStatuses(ctx, client, failureLimit)
	if err != nil {
		return nil, err
	}
	if polled := statuses; len(pollers) > 0 {
		statuses = make([]state.Status, len(pollers))
		for i, poller := range pollers {
			statuses[i] = state.Status{Target: poller.Table.String(), Source: poller.Source}
			if j := slices.IndexFunc(polled, func(s state.Status) bool { return s.Target == statuses[i].Target && s.Source == poller.Source }); j >= 0 {
				statuses[i] = polled[j]
			}
		}
	}
	return filterByTable(statuses, config, tables, func(s state.Status) string { return s.Target })
}

// filterByTable returns the items that belong to tables, or every item if tables is empty.
func filterByTable[T any](items []T, config *replicator.Config, tables []string, getTable func(T) string) (filtered []T, err error) {
	if len(tables) == 0 {
		return items, nil
	}
	for _, table := range tables {
		name := config.ResolveTable(table).String()
		matches := slices.DeleteFunc(slices.Clone(items), func(item T) bool { return getTable(item) != name })
		if len(matches) == 0 {
			return nil, fmt.Errorf("no source is mapped to table %s", name)
		}
		filtered = append(filtered, matches...)
	}
	return filtered, nil
}

func printStatuses(cmd *cobra.Command, statuses []state.Status) error {
	out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "SOURCE\tTABLE\tPROGRESS\tLAG\tFAILURES")
	for _, s := range statuses {
		progress, lag := formatSourceProgress(s), "never caught up"
		if s.HasCaughtUp {
			lag = s.Lag.Round(time.Second).String()
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%d\n", s.Source, s.Target, progress, lag, s.FailureCount)
	}
	for _, s := range statuses {
		if s.LastPollError != "" || len(s.RecentFailures) > 0 {
			fmt.Fprintf(out, "\n%s\n", s.Source)
		}
		if s.LastPollError != "" {
			fmt.Fprintf(out, "  The last poll failed: %s\n", s.LastPollError)
		}
		for _, f := range s.RecentFailures {
			fmt.Fprintf(out, "  %s %#q: %s\n", f.State, f.Key, f.Cause)
		}
	}
	return out.Flush()
}

func formatSourceProgress(s state.Status) string {
	if strings.HasPrefix(s.Source, "dynamodb://") {
		return dynamodb.FormatProgress(s.Position)
	}
	return fmt.Sprint(s.ObjectCount, " objects loaded")
}

func printStatusesJSON(cmd *cobra.Command, statuses []state.Status) error {
	type failureReport struct {
		Key   string `json:"key"`
		State string `json:"state"`
		Cause string `json:"cause"`
	}
	type sourceReport struct {
		Source      string `json:"source"`
		Table       string `json:"table"`
		Progress    string `json:"progress"`
		ObjectCount uint64 `json:"object_count"`
		// LagSeconds is null if no poll has caught up.
		LagSeconds     *float64        `json:"lag_seconds"`
		LastPollError  string          `json:"last_poll_error"`
		FailureCount   uint64          `json:"failure_count"`
		RecentFailures []failureReport `json:"recent_failures"`
	}
	reports := make([]sourceReport, len(statuses))
	for i, s := range statuses {
		reports[i] = sourceReport{
			Source: s.Source, Table: s.Target, Progress: formatSourceProgress(s), ObjectCount: s.ObjectCount,
			LastPollError: s.LastPollError, FailureCount: s.FailureCount, RecentFailures: []failureReport{},
		}
		if s.HasCaughtUp {
			reports[i].LagSeconds = new(s.Lag.Seconds())
		}
		for _, f := range s.RecentFailures {
			reports[i].RecentFailures = append(reports[i].RecentFailures, failureReport{f.Key, f.State, f.Cause})
		}
	}
	return printJSON(cmd, reports)
}
