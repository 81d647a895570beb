package query

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configgrpc"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configoptional"

	"github.com/typehouse/typehouse/internal/chclient"
)

// Config is the configuration of the typehouse_query extension.
type Config struct {
	ClickHouse chclient.Config `mapstructure:"clickhouse"`
	// HTTP configures the read API server. The default endpoint is localhost:4380.
	HTTP confighttp.ServerConfig `mapstructure:"http"`
	// GRPC configures the Jaeger remote storage server, which is disabled unless the
	// key is present. The default endpoint is localhost:17271.
	GRPC configoptional.Optional[configgrpc.ServerConfig] `mapstructure:"grpc"`
	// AllowedHosts lists additional Host header values that a loopback HTTP server
	// accepts if it has neither an authenticator nor TLS.
	AllowedHosts []string `mapstructure:"allowed_hosts"`
	// UserAttribute is the authenticator attribute that contains the user name. The
	// default is username (basic_auth), falling back to subject (oidc).
	UserAttribute string `mapstructure:"user_attribute"`
	// Roles maps each role to its users.
	Roles map[string][]string `mapstructure:"roles"`
	// Tenants maps each user to the tenants that the user may read. Unlisted users read only the empty tenant.
	Tenants      map[string][]string `mapstructure:"tenants"`
	Limits       LimitsConfig        `mapstructure:"limits"`
	QueryMetrics QueryMetricsConfig  `mapstructure:"query_metrics"`
	Prometheus   PrometheusConfig    `mapstructure:"prometheus"`
}

// LimitsConfig limits each request. A request that exceeds a limit fails; responses are never truncated.
type LimitsConfig struct {
	// Timeout is the maximum duration of a request. The default is 30s.
	Timeout time.Duration `mapstructure:"timeout"`
	// MaxResultSize is the maximum result_size. The default is 100,000.
	MaxResultSize int `mapstructure:"max_result_size"`
	// MaxAnswerMiB is the maximum size of the stored rows read for one response. The default is 128.
	MaxAnswerMiB int `mapstructure:"max_answer_mib"`
	// MaxConcurrent is the maximum number of concurrent requests. Additional requests
	// wait, and the wait counts toward Timeout. The default is 16.
	MaxConcurrent int `mapstructure:"max_concurrent"`
	// MaxMemoryMiB is the maximum memory that all requests hold for rows and unsent responses. Additional
	// requests wait. The default, 0, selects the greater of 768 and six times MaxAnswerMiB.
	MaxMemoryMiB int `mapstructure:"max_memory_mib"`
}

func (c *LimitsConfig) resolveMaxMemoryMiB() int {
	return cmp.Or(c.MaxMemoryMiB, max(768, 6*c.MaxAnswerMiB))
}

func createDefaultConfig() component.Config {
	httpConfig, grpcConfig := confighttp.NewDefaultServerConfig(), configgrpc.NewDefaultServerConfig()
	httpConfig.NetAddr.Endpoint, grpcConfig.NetAddr.Endpoint = "localhost:4380", "localhost:17271"
	httpConfig.WriteTimeout = 5 * time.Minute
	return &Config{
		HTTP:         httpConfig,
		GRPC:         configoptional.Default(grpcConfig),
		Limits:       LimitsConfig{Timeout: 30 * time.Second, MaxResultSize: 100_000, MaxAnswerMiB: 128, MaxConcurrent: 16},
		QueryMetrics: defaultQueryMetricsConfig(),
	}
}

// Validate rejects unknown roles, empty user names, and an HTTP write timeout that would expire before limits::timeout.
func (c *Config) Validate() error {
	var errs []error
	for role, users := range c.Roles {
		if !slices.Contains(knownRoles, role) {
			errs = append(errs, fmt.Errorf("roles: unknown role %q; expected one of %s", role, strings.Join(knownRoles, ", ")))
		}
		if slices.Contains(users, "") {
			errs = append(errs, fmt.Errorf("roles::%s: user name must not be empty", role))
		}
	}
	if _, ok := c.Tenants[""]; ok {
		errs = append(errs, errors.New("tenants: user name must not be empty"))
	}
	if c.HTTP.WriteTimeout > 0 && c.HTTP.WriteTimeout <= c.Limits.Timeout {
		errs = append(errs, fmt.Errorf("http::write_timeout (%s) must be longer than limits::timeout (%s)", c.HTTP.WriteTimeout, c.Limits.Timeout))
	}
	return errors.Join(errs...)
}

// Validate checks that every limit is positive.
func (c *LimitsConfig) Validate() error {
	var errs []error
	for key, value := range map[string]int64{
		"timeout": int64(c.Timeout), "max_result_size": int64(c.MaxResultSize),
		"max_answer_mib": int64(c.MaxAnswerMiB), "max_concurrent": int64(c.MaxConcurrent),
	} {
		if value <= 0 {
			errs = append(errs, fmt.Errorf("%s must be positive", key))
		}
	}
	if c.MaxMemoryMiB < 0 {
		errs = append(errs, fmt.Errorf("max_memory_mib (%d) must not be negative", c.MaxMemoryMiB))
	}
	return errors.Join(errs...)
}
