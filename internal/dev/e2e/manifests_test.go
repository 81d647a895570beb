package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

type namedPort struct {
	Name          string
	Port          int
	ContainerPort int `yaml:"containerPort"`
}

type httpProbe struct {
	HTTPGet struct{ Path, Port string } `yaml:"httpGet"`
}

// manifest is the part of a Service, a DaemonSet or a StatefulSet that must be consistent with a config.
type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		Ports    []namedPort
		Template struct {
			Spec struct {
				Containers []struct {
					Args      []string
					Env       []struct{ Name, Value string }
					Ports     []namedPort
					Startup   httpProbe `yaml:"startupProbe"`
					Readiness httpProbe `yaml:"readinessProbe"`
					Liveness  httpProbe `yaml:"livenessProbe"`
					Resources struct{ Limits struct{ Memory string } }
					Mounts    []struct {
						Path string `yaml:"mountPath"`
					} `yaml:"volumeMounts"`
				}
			}
		}
	}
}

func readManifests(t *testing.T, role string) (service, workload manifest) {
	documents := yaml.NewDecoder(strings.NewReader(readDocsFile(t, "deploy/"+role+".yaml")))
	require.NoError(t, documents.Decode(&service))
	require.NoError(t, documents.Decode(&workload))
	return service, workload
}

func TestManifestsMatchConfigs(t *testing.T) {
	dockerfile := readDocsFile(t, "deploy/Dockerfile")
	for role, kind := range map[string]string{"agent": "DaemonSet", "gateway": "StatefulSet"} {
		t.Run(role, func(t *testing.T) {
			config := readDocsFile(t, "configs/"+role+".yaml")
			service, workload := readManifests(t, role)
			require.Equal(t, kind, workload.Kind)
			container := workload.Spec.Template.Spec.Containers[0]
			assert.Regexp(t, `(?m)^COPY .*docs/configs/`+role+`\.yaml .*/etc/typehouse/$`, dockerfile)
			assert.Equal(t, []string{"--config=/etc/typehouse/" + role + ".yaml"}, container.Args)

			env := map[string]string{}
			for _, match := range regexp.MustCompile(`(?m)^ENV (\w+)=(.*)$`).FindAllStringSubmatch(dockerfile, -1) {
				env[match[1]] = match[2]
			}
			for _, variable := range container.Env {
				env[variable.Name] = variable.Value
			}
			for name := range env {
				assert.True(t, name == "GOMEMLIMIT" || strings.Contains(config, "${env:"+name+":-"), "the config does not read %s", name)
			}
			assert.Equal(t, env["QUEUE_DIR"], container.Mounts[0].Path)

			listenAddrs := map[string]string{
				"otlp-grpc": env["OTLP_GRPC_ADDR"], "otlp-http": env["OTLP_HTTP_ADDR"], "health": env["HEALTH_ADDR"], "metrics": ":" + env["METRICS_PORT"],
			}
			require.Len(t, container.Ports, len(listenAddrs))
			for _, port := range append(container.Ports, service.Spec.Ports...) {
				assert.Equal(t, listenAddrs[port.Name], fmt.Sprint(":", max(port.Port, port.ContainerPort)), port.Name)
			}
			for _, probe := range []httpProbe{container.Startup, container.Readiness, container.Liveness} {
				assert.Equal(t, "health/", probe.HTTPGet.Port+probe.HTTPGet.Path)
			}

			var limiter struct {
				Processors map[string]struct {
					Limit int `yaml:"limit_mib"`
				}
			}
			require.NoError(t, yaml.Unmarshal([]byte(config), &limiter))
			limitMiB := limiter.Processors["memory_limiter"].Limit
			assert.Equal(t, fmt.Sprint(limitMiB*4/5, "MiB"), env["GOMEMLIMIT"])
			assert.Contains(t, config, "GOMEMLIMIT="+env["GOMEMLIMIT"])
			var memoryMiB int
			_, err := fmt.Sscanf(container.Resources.Limits.Memory, "%dMi", &memoryMiB)
			require.NoError(t, err)
			assert.GreaterOrEqual(t, memoryMiB, limitMiB*5/4)

			if role == "agent" {
				gateway, _ := readManifests(t, "gateway")
				assert.Equal(t, fmt.Sprintf("dns:///%s:%d", gateway.Metadata.Name, gateway.Spec.Ports[0].Port), env["GATEWAY_ADDR"])
			}
		})
	}
}
