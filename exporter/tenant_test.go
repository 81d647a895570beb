package exporter

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/consumer/consumererror"

	"github.com/typehouse/typehouse/internal/config"
)

// fakeAuthData replaces a receiver's authenticator.
type fakeAuthData string

func (i fakeAuthData) GetAttribute(name string) any {
	if name == "username" {
		return string(i)
	}
	return nil
}

func (fakeAuthData) GetAttributeNames() []string { return []string{"username"} }

func newClientContext(ctx context.Context, auth client.AuthData, headers ...string) context.Context {
	return client.NewContext(ctx, client.Info{Auth: auth, Metadata: client.NewMetadata(map[string][]string{"x-tenant": headers})})
}

// newTeamSample returns an item of each signal, under a resource with the attribute team.
func newTeamSample(name, team string) *sample {
	s := newSample()
	s.addItems(name, noon)
	for _, r := range s.resourceAttributes() {
		if team != "" {
			r.PutStr("team", team)
		}
	}
	return s
}

func (s *testDatabase) requireTenants(expected string) {
	s.t.Helper()
	for table, name := range map[string]string{"spans": "span_name", "logs": "body", "metrics": "metric_name", "metric_meta": "metric_name"} {
		actual := s.queryText("SELECT " + name + " || '=' || tenant FROM db." + table + " ORDER BY 1")
		require.Equal(s.t, expected, strings.ReplaceAll(actual, "\n", " "), table)
	}
}

func TestOneBatchStoresEachRowUnderItsTenant(t *testing.T) {
	db, ctx := newTestDatabase(t), t.Context()
	r := db.start("tenant: {from_auth: username, from_header: X-Tenant, from_resource: team, fallback: shared}")
	r.sendWithContext(newClientContext(ctx, fakeAuthData("ann"), "forged"), newTeamSample("a", "forged").Data)
	r.sendWithContext(newClientContext(ctx, nil, " it's "), newTeamSample("b", "ignored").Data)
	r.send(newTeamSample("c", "red").Data).send(newTeamSample("d", "").Data).stop()
	db.requireTenants(`a=ann b=it\'s c=red d=shared`)
	assert.Equal(t, "1", db.queryText("SELECT uniqExact(_part) FROM db.spans"))
}

func TestFixedTenant(t *testing.T) {
	db := newTestDatabase(t)
	db.start("tenant: acme").sendWithContext(newClientContext(t.Context(), fakeAuthData("ann"), "x"), newTeamSample("a", "red").Data).stop()
	db.requireTenants("a=acme")
}

func TestDataWithNoTenantIsRefused(t *testing.T) {
	db, ctx := newTestDatabase(t), t.Context()
	r := db.start("tenant: {from_auth: username, from_header: x-tenant, from_resource: team}")
	for name, c := range map[string]struct {
		ctx  context.Context
		team string
	}{
		"no source":      {ctx, ""},
		"empty identity": {newClientContext(ctx, fakeAuthData(""), "forged"), "forged"},
		"two headers":    {newClientContext(ctx, nil, "a", "b"), "red"},
		"too long":       {newClientContext(ctx, nil, strings.Repeat("x", config.MaxTenantLength+1)), "red"},
	} {
		err := r.traces.ConsumeTraces(c.ctx, newTeamSample("x", c.team).Traces[0])
		require.ErrorContains(t, err, "tenant", name)
		assert.True(t, consumererror.IsPermanent(err))
	}
	mixed := newTeamSample("a", "red")
	newTeamSample("x", "").Traces[0].ResourceSpans().MoveAndAppendTo(mixed.Traces[0].ResourceSpans())
	r.send(mixed.Data).stop()
	db.requireTenants("a=red")
	assert.Equal(t, 5, r.countDropped("no_tenant"))
}
