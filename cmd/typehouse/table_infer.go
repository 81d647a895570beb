package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/typehouse/typehouse/internal/replicator"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/dynamodb"
	"github.com/typehouse/typehouse/internal/replicator/loaderror"
	"github.com/typehouse/typehouse/internal/replicator/s3"
)

func newTableInfer(configSource *tableConfigSource) *cobra.Command {
	var overrides s3.Mapping
	cmd := &cobra.Command{
		Use:   "infer {FILE | s3://BUCKET/PREFIX}... | dynamodb://TABLE",
		Short: "Print a CREATE TABLE inferred from sample objects or items",
		Args:  cobra.MinimumNArgs(1),
		RunE: configSource.wrapHandler(func(cmd *cobra.Command, samples []string, config *replicator.Config, client *db.Client) error {
			var sql string
			var err error
			if name, ok := strings.CutPrefix(samples[0], "dynamodb://"); !ok {
				sql, err = inferFromObjects(cmd.Context(), config, client, overrides, samples)
			} else if len(samples) == 1 {
				sql, err = inferFromItems(cmd.Context(), config, name, overrides.Table)
			} else {
				err = errors.New("a DynamoDB table must be the only sample")
			}
			if err != nil {
				return errors.New(loaderror.Redact(err))
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), sql)
			return err
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&overrides.Table, "table", "", "the table's `NAME` (default: the mapping's table, or the sample's name)")
	flags.StringVar(&overrides.Format, "format", "", "json, csv, tsv or parquet (default: from the file extension)")
	flags.StringVar(&overrides.Compression, "compression", "", "none, gzip, zstd, bz2, xz, lz4, br or deflate (default: from the file extension)")
	flags.StringVar(&overrides.Delimiter, "delimiter", "", "the CSV field delimiter (default: a comma)")
	return cmd
}

func inferFromItems(ctx context.Context, config *replicator.Config, name, table string) (string, error) {
	awsConfig, err := config.AWS.LoadSDKConfig(ctx)
	if err != nil {
		return "", err
	}
	m := dynamodb.Mapping{Name: name}
	if i := slices.IndexFunc(config.DynamoDB, func(m dynamodb.Mapping) bool { return m.Name == name }); i >= 0 {
		m = config.DynamoDB[i]
	}
	m.Table = cmp.Or(table, m.Table)
	return dynamodb.OpenSource(awsConfig, m).InferDDL(ctx)
}

func inferFromObjects(ctx context.Context, config *replicator.Config, client *db.Client, overrides s3.Mapping, samples []string) (string, error) {
	awsConfig, err := config.AWS.LoadSDKConfig(ctx)
	if err != nil {
		return "", err
	}
	inferrer := s3.SchemaInferrer{Client: client}
	for _, sample := range samples {
		m := s3.Mapping{Bucket: "local"}
		location, isS3 := strings.CutPrefix(sample, "s3://")
		if isS3 {
			bucket, prefix, _ := strings.Cut(location, "/")
			m, _ = s3.FindMapping(config.S3, bucket, prefix)
			m.Bucket, m.Prefix = bucket, prefix
		}
		stem, _, _ := strings.Cut(path.Base(location), ".")
		overrides.Table = cmp.Or(overrides.Table, m.Table, stem, "records")
		m.Table, m.Format = overrides.Table, cmp.Or(overrides.Format, m.Format)
		m.Compression, m.Delimiter = cmp.Or(overrides.Compression, m.Compression), cmp.Or(overrides.Delimiter, m.Delimiter)
		if err := m.Validate(); err != nil {
			return "", err
		}
		if isS3 {
			err = inferrer.AddBucket(ctx, s3.OpenBucket(ctx, awsConfig, m))
		} else {
			err = inferrer.AddFile(ctx, m, sample)
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", sample, err)
		}
	}
	if err := inferrer.WidenColumns(ctx); err != nil {
		return "", err
	}
	return inferrer.FormatDDL(overrides.Table), nil
}
