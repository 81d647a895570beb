// Package awsserver runs AWS-compatible servers on loopback for tests and benchmarks:
// SeaweedFS for S3, and moto for DynamoDB and DynamoDB Streams.
package awsserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/typehouse/typehouse/internal/testutil/child"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// SeaweedFS verifies these credentials; moto accepts any.
const (
	AccessKeyID     = "AKIATYPEHOUSETESTKEY"
	SecretAccessKey = "typehouse-test-secret"
	Region          = "us-east-1"
	// Both buckets exist on every server. SeaweedFS allows anonymous reads of PublicBucket.
	Bucket       = "ci-records"
	PublicBucket = "public"
)

const identitiesJSON = `{"identities": [
  {"name": "tester", "credentials": [{"accessKey": "` + AccessKeyID + `", "secretKey": "` + SecretAccessKey + `"}], "actions": ["Admin", "Read", "List", "Write"]},
  {"name": "anonymous", "actions": ["Read:` + PublicBucket + `", "List:` + PublicBucket + `"]}
]}`

const startTimeout = 2 * time.Minute

// Server is a subprocess. When this process exits, it is killed and its data is removed.
type Server struct {
	// Endpoint is the base URL for AWS clients.
	Endpoint  string
	process   *child.Process
	removeDir func() error
}

// SeaweedFS starts a SeaweedFS server and returns once it can store objects.
func SeaweedFS(ctx context.Context) (*Server, error) {
	return startServer(ctx, "weed", func(dir string, port int) ([]string, error) {
		identitiesPath := filepath.Join(dir, "keys.json")
		args := []string{
			"server", "-dir", dir, "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1", "-master.telemetry=false", "-master.peers", "none",
			"-volume.max", "100", "-master.volumeSizeLimitMB", "4096",
			"-s3", "-s3.port", strconv.Itoa(port), "-s3.port.iceberg", "0", "-s3.config", identitiesPath,
			"-filer.localSocket", filepath.Join(dir, "filer.sock"), "-s3.localSocket", filepath.Join(dir, "s3.sock"),
		}
		for flag := range strings.FieldsSeq("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc") {
			port, err := devserver.FindFreePort()
			if err != nil {
				return nil, err
			}
			args = append(args, "-"+flag, strconv.Itoa(port))
		}
		return args, os.WriteFile(identitiesPath, []byte(identitiesJSON), 0o600)
	})
}

// Moto starts a moto server and returns once it is ready. It also serves S3, and preserves object
// keys that SeaweedFS would normalize.
func Moto(ctx context.Context) (*Server, error) {
	return startServer(ctx, "moto_server", func(_ string, port int) ([]string, error) {
		return []string{"-H", "127.0.0.1", "-p", strconv.Itoa(port)}, nil
	})
}

func startServer(ctx context.Context, name string, buildArgs func(dir string, port int) ([]string, error)) (*Server, error) {
	program, err := findExecutable(name)
	if err != nil {
		return nil, err
	}
	port, err := devserver.FindFreePort()
	if err != nil {
		return nil, err
	}
	dir, removeDir, err := child.TempDir("typehouse-aws")
	if err != nil {
		return nil, err
	}
	s := &Server{Endpoint: "http://" + devserver.FormatLoopbackAddr(port), removeDir: removeDir}
	args, err := buildArgs(dir, port)
	if err == nil {
		cmd := exec.Command(program, args...)
		// PutObject can fail while SeaweedFS adds volumes to a bucket, so allocate one volume per bucket.
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "WEED_MASTER_VOLUME_GROWTH_COPY_1=1")
		s.process, err = child.Start(cmd, filepath.Join(dir, "server.log"))
	}
	if err != nil {
		return nil, errors.Join(err, removeDir())
	}
	if err := s.waitUntilReady(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w\n%s", name, err, s.process.Output()), s.Close())
	}
	return s, nil
}

// findExecutable searches the installation directory of `make aws-servers`, and then PATH.
func findExecutable(name string) (string, error) {
	if cache, err := os.UserCacheDir(); err == nil {
		if path, err := exec.LookPath(filepath.Join(cache, "typehouse", "aws-servers", "bin", name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%w: run `make aws-servers`", err)
	}
	return path, nil
}

func (s *Server) waitUntilReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	client, pendingBuckets := s.S3(), []string{Bucket, PublicBucket}
	for !s.process.Wait(100 * time.Millisecond) {
		_, _ = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &pendingBuckets[0]}) // PutObject fails if this call failed
		_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: &pendingBuckets[0], Key: aws.String("probe"), Body: strings.NewReader("probe")})
		if err == nil {
			pendingBuckets = pendingBuckets[1:]
		}
		if len(pendingBuckets) == 0 || ctx.Err() != nil {
			return err
		}
	}
	return errors.New("the server exited during startup")
}

// Config returns a client configuration for this server, with retries disabled.
func (s *Server) Config() aws.Config {
	return aws.Config{
		Region:           Region,
		BaseEndpoint:     &s.Endpoint,
		Credentials:      credentials.NewStaticCredentialsProvider(AccessKeyID, SecretAccessKey, ""),
		RetryMaxAttempts: 1,
	}
}

// S3 returns an S3 client that uses path-style addressing.
func (s *Server) S3() *s3.Client {
	return s3.NewFromConfig(s.Config(), func(o *s3.Options) { o.UsePathStyle = true })
}

// YAML returns the value of the replicator's `aws` config key for this server.
func (s *Server) YAML() string {
	return fmt.Sprintf("{region: %s, endpoint: %q, access_key_id: %s, secret_access_key: %s}", Region, s.Endpoint, AccessKeyID, SecretAccessKey)
}

// Close kills the server and removes its data.
func (s *Server) Close() error {
	s.process.Kill()
	return s.removeDir()
}
