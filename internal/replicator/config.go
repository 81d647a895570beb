// Package replicator loads custom tables from S3 and DynamoDB. It holds the
// configuration and the pollers that the extension and the CLI share.
package replicator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go/logging"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/dynamodb"
	"github.com/typehouse/typehouse/internal/replicator/s3"
)

// Config is the configuration of the typehouse_replicator extension.
type Config struct {
	// The database of ClickHouse holds the replicator's state, and is the default for target tables.
	ClickHouse chclient.Config `mapstructure:"clickhouse"`
	// PollInterval is the delay between two polls of a table. It defaults to 30s.
	PollInterval time.Duration      `mapstructure:"poll_interval"`
	AWS          AWS                `mapstructure:"aws"`
	S3           []s3.Mapping       `mapstructure:"s3"`
	DynamoDB     []dynamodb.Mapping `mapstructure:"dynamodb"`
}

// DefaultConfig returns the defaults. The endpoint and the mappings have none.
func DefaultConfig() *Config { return &Config{PollInterval: 30 * time.Second} }

// Validate checks poll_interval and conflicts between mappings. The Collector calls
// the Validate methods of the nested structs.
func (c *Config) Validate() error {
	if c.PollInterval < 10*time.Millisecond {
		return fmt.Errorf("poll_interval: %s is below the minimum of 10ms; include a unit, as in 30s", c.PollInterval)
	}
	seenSources, sourceByTable := map[string]bool{}, map[db.TableName]string{}
	for _, m := range c.S3 {
		if seenSources[m.Source()] {
			return fmt.Errorf("s3: %s is mapped twice", m.Source())
		}
		seenSources[m.Source()], sourceByTable[c.ResolveTable(m.Table)] = true, m.Source()
	}
	for _, m := range c.DynamoDB {
		table := c.ResolveTable(m.Table)
		if otherSource, isMapped := sourceByTable[table]; isMapped {
			return fmt.Errorf("dynamodb: table %s mirrors %s, so it cannot also be the target of %s", table, m.Name, otherSource)
		}
		sourceByTable[table] = m.Source()
	}
	return nil
}

// ResolveTable parses `table` or `database.table`. The default database is the configured one.
func (c *Config) ResolveTable(table string) db.TableName {
	return db.ParseTableName(table, c.ClickHouse.DatabaseName())
}

// AWS configures the AWS clients. An empty field falls back to the SDK's default configuration chain.
type AWS struct {
	// Region defaults to the SDK's region, and then to us-east-1.
	Region string `mapstructure:"region"`
	// Endpoint is the URL of an AWS-compatible server. Setting it enables path-style bucket addressing.
	Endpoint        string              `mapstructure:"endpoint"`
	AccessKeyID     configopaque.String `mapstructure:"access_key_id"`
	SecretAccessKey configopaque.String `mapstructure:"secret_access_key"`
	SessionToken    configopaque.String `mapstructure:"session_token"`
}

// Validate returns an error that names the invalid key.
func (a AWS) Validate() error {
	if (a.AccessKeyID == "") != (a.SecretAccessKey == "") || a.SessionToken != "" && a.AccessKeyID == "" {
		return errors.New("set both access_key_id and secret_access_key, or neither and no session_token")
	}
	if u, err := url.Parse(a.Endpoint); a.Endpoint != "" && (err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("endpoint must be a URL such as https://s3.example.com, without a user or password")
	}
	return nil
}

// LoadSDKConfig reads the SDK's configuration files and environment variables. It opens no connection.
func (a AWS) LoadSDKConfig(ctx context.Context) (aws.Config, error) {
	options := []func(*awsconfig.LoadOptions) error{
		awsconfig.WithRegion(a.Region),
		awsconfig.WithLogger(logging.Nop{}),
		awsconfig.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(time.Minute)),
		// Retry more than the default: a poll that fails on a throttled call must reread its uncommitted input.
		awsconfig.WithRetryer(func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.MaxAttempts, o.MaxBackoff, o.RateLimiter = 6, 2*time.Second, ratelimit.None
			})
		}),
	}
	if a.Endpoint != "" {
		options = append(options, awsconfig.WithBaseEndpoint(a.Endpoint))
	}
	if a.AccessKeyID != "" {
		options = append(options, awsconfig.WithCredentialsProvider(
			credentials.NewStaticCredentialsProvider(string(a.AccessKeyID), string(a.SecretAccessKey), string(a.SessionToken))))
	}
	config, err := awsconfig.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return config, fmt.Errorf("aws: %w", err)
	}
	config.Region = cmp.Or(config.Region, "us-east-1")
	return config, nil
}
