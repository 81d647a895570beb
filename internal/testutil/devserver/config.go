package devserver

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// An idle connection checks for shutdown only every poll_interval (native) or keep_alive_timeout
// (HTTP) seconds, and the server's graceful shutdown times out after five.
const defaultUsersXML = `<profiles><default><poll_interval>1</poll_interval></default></profiles>
<quotas><default/></quotas>
<users><default>
  <password></password><profile>default</profile><quota>default</quota>
  <networks><ip>127.0.0.1</ip><ip>::1</ip></networks>
  <access_management>1</access_management>
</default></users>`

// computeServerID is unique among concurrent servers, because each has a different opts.Dir.
func computeServerID(opts Options) string {
	return strconv.FormatUint(xxhash.Sum64String(opts.Dir), 16)
}

// writeConfig writes the configuration files under opts.Dir and returns the path of config.xml.
func writeConfig(opts Options) (string, error) {
	dir := filepath.Join(opts.Dir, "config")
	config := fmt.Sprintf(`<path>%s/</path>
<listen_host>%s</listen_host>
<tcp_port>%d</tcp_port>
<http_port>%d</http_port>
<users_config>%s</users_config>
<macros><devserver>%s</devserver></macros>
<keep_alive_timeout>3</keep_alive_timeout>
<background_schedule_pool_size>16</background_schedule_pool_size>
<logger><level>warning</level><console>1</console></logger>
`, html.EscapeString(getDataDir(opts)), loopbackHost, opts.TCPPort, opts.HTTPPort,
		html.EscapeString(filepath.Join(dir, "users.xml")), computeServerID(opts))
	if opts.QueryLog {
		config += "<query_log><database>system</database><table>query_log</table></query_log>\n"
	}
	if opts.PartLog {
		config += "<part_log><database>system</database><table>part_log</table></part_log>\n"
	}
	// ClickHouse merges each file in NAME.d into NAME.xml.
	for name, body := range map[string]string{
		"config.xml":         config,
		"config.d/extra.xml": opts.ConfigXML,
		"users.xml":          defaultUsersXML,
		"users.d/extra.xml":  opts.UsersXML,
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return "", err
		}
		if err := os.WriteFile(path, []byte("<clickhouse>\n"+body+"\n</clickhouse>\n"), 0o600); err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, "config.xml"), nil
}

func getDataDir(opts Options) string { return filepath.Join(opts.Dir, "data") }
