package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// MaxTenantLength is the limit on a tenant name, in bytes.
const MaxTenantLength = 256

// TenantConfig determines the tenant of each row. With no key set, the tenant is empty.
// Of the three sources, the first that yields a name is used.
type TenantConfig struct {
	// Name is the tenant of all data.
	Name string `mapstructure:"name"`
	// FromAuth is an attribute of the receiver's authenticator, such as username.
	FromAuth string `mapstructure:"from_auth"`
	// FromHeader is a request header. The receiver needs include_metadata: true.
	FromHeader string `mapstructure:"from_header"`
	// FromResource is a resource attribute.
	FromResource string `mapstructure:"from_resource"`
	// Fallback is the tenant of data for which no source yields one. Without it,
	// such data is refused.
	Fallback string `mapstructure:"fallback"`
}

func (c *TenantConfig) hasSource() bool {
	return cmp.Or(c.FromAuth, c.FromHeader, c.FromResource) != ""
}

// Validate rejects conflicting keys.
func (c *TenantConfig) Validate() error {
	switch {
	case c.Name != "" && c.hasSource():
		return errors.New("name cannot be combined with from_auth, from_header or from_resource: use fallback")
	case c.Fallback != "" && !c.hasSource():
		return errors.New("fallback needs from_auth, from_header or from_resource: use name")
	case len(c.Name) > MaxTenantLength || len(c.Fallback) > MaxTenantLength:
		return fmt.Errorf("name and fallback may have at most %d bytes", MaxTenantLength)
	}
	return nil
}

// NewResolver returns a function that finds the tenant of each resource of the request that ctx belongs to.
// A source that is present but invalid rejects the data: using the next source would
// assign it to another tenant.
func (c *TenantConfig) NewResolver(ctx context.Context) func(pcommon.Resource) (string, bool) {
	if !c.hasSource() {
		return func(pcommon.Resource) (string, bool) { return c.Name, true }
	}
	requestTenant, isValid := c.resolveFromRequest(client.FromContext(ctx))
	return func(r pcommon.Resource) (string, bool) {
		tenant, ok := requestTenant, isValid
		if tenant == "" && ok {
			tenant, ok = c.resolveFromResource(r)
		}
		tenant = cmp.Or(tenant, c.Fallback)
		return tenant, ok && tenant != "" && len(tenant) <= MaxTenantLength
	}
}

func (c *TenantConfig) resolveFromRequest(info client.Info) (tenant string, isValid bool) {
	if c.FromAuth != "" && info.Auth != nil {
		attribute := info.Auth.GetAttribute(c.FromAuth)
		// An authenticated client cannot select another tenant with a header.
		name, _ := attribute.(string)
		return name, name != ""
	}
	if c.FromHeader == "" {
		return "", true
	}
	values := slices.Compact(info.Metadata.Get(c.FromHeader))
	if len(values) == 0 {
		return "", true
	}
	return strings.TrimSpace(values[0]), len(values) == 1
}

func (c *TenantConfig) resolveFromResource(r pcommon.Resource) (tenant string, isValid bool) {
	v, ok := r.Attributes().Get(c.FromResource)
	switch {
	case c.FromResource == "" || !ok:
		return "", true
	case v.Type() == pcommon.ValueTypeInt:
		return strconv.FormatInt(v.Int(), 10), true
	}
	return strings.TrimSpace(v.Str()), v.Type() == pcommon.ValueTypeStr
}
