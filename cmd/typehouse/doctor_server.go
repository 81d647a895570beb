package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

// serverCheckTimeout bounds the checks of one address.
const serverCheckTimeout = time.Minute

var tablesBySignal = map[pipeline.Signal][]*schema.Table{
	pipeline.SignalTraces:  {schema.Spans},
	pipeline.SignalMetrics: schema.PointTables,
	pipeline.SignalLogs:    {schema.Logs},
}

type serverCheckOptions struct {
	signals []pipeline.Signal
	maxAge  time.Duration
	// hasConfig is false if only a DSN is known.
	hasConfig bool
}

// addError reports that a check could not run.
func (d *diagnosis) addError(check string, err error) {
	if chclient.ClassifyError(err) == chclient.PermissionDenied {
		d.addFinding(checkWarning, check, "not checked: "+err.Error(), "run this command as a user that has the privilege")
		return
	}
	d.addFinding(checkFailed, check, err.Error(), cmp.Or(chclient.FindAdvice(err), "check the endpoint, the tls keys and the server's log"))
}

func (d *diagnosis) checkServers(ctx context.Context, cfg *config.Exporter, options serverCheckOptions) {
	target, err := cfg.Resolve(ctx)
	if err != nil {
		d.addError("connection", err)
		return
	}
	for _, d.address = range target.Addresses {
		d.checkServer(ctx, cfg, target.WithAddress(d.address), options)
	}
}

func (d *diagnosis) checkServer(ctx context.Context, cfg *config.Exporter, target chclient.Target, options serverCheckOptions) {
	ctx, cancel := context.WithTimeout(ctx, serverCheckTimeout)
	defer cancel()
	ctx = chclient.WithoutDeadline(ctx)
	n := node{address: d.address}
	var user, serverVersion string
	var isReadOnly bool
	var err error
	if n.conn, err = target.Open(ctx); err == nil {
		defer n.conn.Close()
		err = n.conn.QueryRow(ctx, "SELECT currentUser(), version(), toBool(getSetting('readonly'))").Scan(&user, &serverVersion, &isReadOnly)
	}
	if err != nil {
		d.addError("connection", err)
		return
	}
	d.addPass("connection", "connected as %s", user)
	if err := migrate.CheckVersion(serverVersion); err != nil {
		d.addFinding(checkFailed, "version", err.Error(), "upgrade ClickHouse")
		return
	}
	d.addPass("version", "ClickHouse %s", serverVersion)
	if isReadOnly {
		d.addFinding(checkFailed, "grants", "the profile of "+user+" sets readonly", "set readonly = 0 in the profile, or use another user")
		return
	}
	if n.Snapshot, err = migrate.Inspect(ctx, n.conn, cfg.Layout()); err == nil {
		err = n.ReadDefinitions(ctx, n.conn)
	}
	if err != nil {
		d.addError("schema", err)
		return
	}
	historyErr := n.ReadHistory(ctx, n.conn)
	if !options.hasConfig {
		n.FindViews()
	}
	d.checkGrants(ctx, n, user, cfg.CreateSchema && historyErr == nil && len(listPendingMigrations(n)) > 0)
	d.checkSchema(ctx, n, cfg.CreateSchema, historyErr)
	d.checkStoragePolicy(ctx, n)
	for _, signal := range options.signals {
		if n.CheckTables(tablesBySignal[signal]...) == nil {
			d.checkNewestRow(ctx, n, signal, options.maxAge)
		}
	}
}

func (d *diagnosis) checkGrants(ctx context.Context, n node, user string, needsMigration bool) {
	type requirement struct {
		privilege, consequence string
		status                 severity
		objects                []string
	}
	database := []string{schema.QuoteIdentifier(n.Layout.Database) + ".*"}
	var tables []string
	for _, t := range schema.InsertTables {
		tables = append(tables, n.Layout.QualifiedName(t.Name))
	}
	requirements := []requirement{
		{"INSERT", "writes fail", checkFailed, tables},
		{"SELECT", "a ClickHouse crash during an INSERT can duplicate rows", checkWarning, tables},
	}
	if needsMigration {
		privileges := []string{"CREATE TABLE", "CREATE VIEW", "DROP VIEW", "SELECT"}
		if !n.HasDatabase {
			privileges = append(privileges, "CREATE DATABASE")
		} else if n.Objects[schema.Spans.Name].IsOwned {
			privileges = append(privileges, "ALTER ADD COLUMN", "ALTER ADD INDEX", "ALTER TTL", "ALTER SETTINGS")
		}
		for _, privilege := range privileges {
			requirements = append(requirements, requirement{privilege, "the collector cannot apply the pending migrations", checkFailed, database})
		}
	}
	findingCount := len(d.Findings)
	for _, r := range requirements {
		for _, object := range r.objects {
			var isGranted uint8
			if err := n.conn.QueryRow(ctx, "CHECK GRANT "+r.privilege+" ON "+object).Scan(&isGranted); err != nil {
				d.addError("grants", err)
				return
			}
			if isGranted == 0 {
				d.addFinding(r.status, "grants", fmt.Sprintf("%s lacks %s on %s, so %s", user, r.privilege, object, r.consequence),
					fmt.Sprintf("GRANT %s ON %s TO %s", r.privilege, database[0], schema.QuoteIdentifier(user)))
				break
			}
		}
	}
	if len(d.Findings) == findingCount {
		d.addPass("grants", "%s can write and read", user)
	}
}

// checkSchema checks only the tables if historyErr is not nil.
func (d *diagnosis) checkSchema(ctx context.Context, n node, createsSchema bool, historyErr error) {
	status, fix := checkFailed, "run `typehouse schema up`, or set create_schema: true"
	if createsSchema {
		status, fix = checkWarning, "start the collector, which applies them, or run `typehouse schema up`"
	}
	if historyErr != nil {
		if err := n.CheckTables(schema.InsertTables...); err != nil {
			d.addFinding(checkFailed, "schema", err.Error(), "run `typehouse schema status` as a user with SELECT, and apply the fixes that it names")
		}
		d.addError("schema", historyErr)
		return
	}
	findingCount := len(d.Findings)
	if !n.HasDatabase {
		d.addFinding(status, "schema", describeMissingDatabase(n)+" All migrations are pending.", "check the key `database`; then "+fix)
	} else if pending := listPendingMigrations(n); len(pending) > 0 {
		d.addFinding(status, "schema", "these migrations are pending: "+strings.Join(pending, ", "), fix)
	}
	found, err := findDrift(ctx, n)
	if err != nil {
		d.addError("schema", err)
	}
	addDrift := func(status severity, messages []string) {
		for _, text := range messages {
			// Most messages end with their fix.
			message, fix, hasFix := strings.CutLast(text, ": ")
			if !hasFix {
				message, fix = text, "see Drift in docs/command.md"
			}
			d.addFinding(status, "schema", message, fix)
		}
	}
	addDrift(checkFailed, found.harmful)
	addDrift(checkWarning, found.harmless)
	if len(d.Findings) == findingCount {
		d.addPass("schema", "the database %s is complete", n.Layout.Database)
	}
}

func (d *diagnosis) checkStoragePolicy(ctx context.Context, n node) {
	cold := n.Layout.Cold
	if cold.Policy == "" {
		d.addPass("storage policy", "cold_storage is not set")
		return
	}
	var policies, volumes []string
	err := n.conn.QueryRow(ctx, "SELECT arraySort(groupUniqArray(policy_name)), groupArrayIf(volume_name, policy_name = {policy:String}) FROM system.storage_policies",
		clickhouse.Named("policy", cold.Policy)).Scan(&policies, &volumes)
	switch {
	case err != nil:
		d.addError("storage policy", err)
	case len(volumes) == 0:
		d.addFinding(checkFailed, "storage policy", fmt.Sprintf("the server has no policy %q", cold.Policy),
			fmt.Sprintf("define it in the server's storage_configuration, or set cold_storage::policy to one of %q", policies))
	case !slices.Contains(volumes, cold.Volume):
		d.addFinding(checkFailed, "storage policy", fmt.Sprintf("the policy %q has no volume %q", cold.Policy, cold.Volume),
			fmt.Sprintf("set cold_storage::volume to one of %q", volumes))
	default:
		d.addPass("storage policy", "the policy %q has the volume %q", cold.Policy, cold.Volume)
	}
}

func (d *diagnosis) checkNewestRow(ctx context.Context, n node, signal pipeline.Signal, maxAge time.Duration) {
	const maxClockSkew = 5 * time.Minute
	now := time.Now()
	queryNewest := func(condition string) (newest time.Time, err error) {
		var selects []string
		for _, t := range tablesBySignal[signal] {
			selects = append(selects, "SELECT max(timestamp) AS newest FROM "+n.Layout.QualifiedName(t.Name)+condition)
		}
		err = n.conn.QueryRow(ctx, "SELECT max(newest) FROM ("+strings.Join(selects, " UNION ALL ")+")").Scan(&newest)
		return newest, err
	}
	// Without a condition, ClickHouse reads only the metadata of the parts.
	newest, err := queryNewest("")
	if err == nil && newest.After(now.Add(maxClockSkew)) {
		d.addFinding(checkWarning, signal.String(), "rows have times up to "+newest.UTC().Format(time.RFC3339), "check the clocks of the senders")
		newest, err = queryNewest(fmt.Sprintf(" WHERE timestamp <= toDateTime64(%d, 0)", now.Add(maxClockSkew).Unix()))
	}
	const fix = "check that the collector is running and logs no write error, and that its otelcol_receiver_accepted_* metrics increase"
	switch age := max(0, now.Sub(newest)).Round(time.Second); {
	case err != nil:
		d.addError(signal.String(), err)
	case newest.Unix() == 0:
		d.addFinding(checkWarning, signal.String(), "no rows are stored", fix)
	case age > maxAge:
		d.addFinding(checkWarning, signal.String(), fmt.Sprintf("the newest row is %s old", age), fix)
	default:
		d.addPass(signal.String(), "the newest row is %s old", age)
	}
}
