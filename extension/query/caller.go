package query

import (
	"context"
	"slices"

	"go.opentelemetry.io/collector/client"

	"github.com/typehouse/typehouse/internal/query/reader"
)

const (
	roleAdministrator        = "Administrator"
	roleMetricsAdministrator = "MetricsAdministrator"
	roleAllTenantsReader     = "AllTenantsReader"
)

var knownRoles = []string{roleAdministrator, roleMetricsAdministrator, roleAllTenantsReader}

// caller is the identity and permissions of a request's client. The zero value has no access.
type caller struct {
	// name is empty if there is no authenticator or it provides no user name.
	name    string
	roles   []string
	tenants []string
}

func (c caller) hasRole(role string) bool { return slices.Contains(c.roles, role) }

func (c caller) canReadTenant(tenant string) bool {
	return slices.Contains(c.tenants, tenant) || slices.Contains(c.tenants, reader.AnyTenant)
}

type callerKey struct{}

// callerFromContext returns the caller that withCaller stored in the context of an HTTP or gRPC request.
func callerFromContext(ctx context.Context) caller {
	principal, _ := ctx.Value(callerKey{}).(caller)
	return principal
}

// withCaller returns a copy of ctx that carries the caller. authenticated is set if
// the server has an authenticator, which has already accepted the request.
func (c *Config) withCaller(ctx context.Context, authenticated bool) context.Context {
	principal := caller{tenants: []string{""}}
	if authenticated {
		principal.name = c.resolveUserName(client.FromContext(ctx).Auth)
	}
	if principal.name != "" {
		if tenants, ok := c.Tenants[principal.name]; ok {
			principal.tenants = tenants
		}
		for role, users := range c.Roles {
			if slices.Contains(users, principal.name) {
				principal.roles = append(principal.roles, role)
			}
		}
	}
	if principal.hasRole(roleAllTenantsReader) {
		// With two elements, code that tests for more than one tenant needs no special case.
		principal.tenants = []string{"", reader.AnyTenant}
	}
	return context.WithValue(ctx, callerKey{}, principal)
}

func (c *Config) resolveUserName(auth client.AuthData) string {
	if auth == nil {
		return ""
	}
	attributes := []string{"username", "subject"}
	if c.UserAttribute != "" {
		attributes = []string{c.UserAttribute}
	}
	for _, attribute := range attributes {
		if name, _ := auth.GetAttribute(attribute).(string); name != "" {
			return name
		}
	}
	return ""
}
