package chclient

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"go.opentelemetry.io/collector/config/configopaque"
)

const httpPortAdvice = "start the endpoint with http:// or https://, or use the native protocol: tcp://host:9000, or port 9440 with secure=true"

// credentialInQuery finds an @ that belongs to the query and not to user:password@.
var credentialInQuery = regexp.MustCompile(`[?&](password|username|http_proxy)=[^&]*$`)

// parseEndpoint removes the credentials before the URL is parsed, so
// that a password needs no escaping and no error can quote it.
func parseEndpoint(endpoint string, params map[string]configopaque.String) (*clickhouse.Options, error) {
	endpoint = strings.TrimSpace(endpoint)
	if endpoint == "" {
		return nil, errors.New("endpoint is required, such as tcp://localhost:9000")
	}
	scheme, rest, found := strings.Cut(endpoint, "://")
	if !found {
		scheme, rest = "tcp", endpoint
	}
	scheme = strings.ToLower(scheme)
	if !slices.Contains([]string{"tcp", "clickhouse", "http", "https"}, scheme) {
		return nil, errors.New("endpoint must start with tcp://, clickhouse://, http:// or https://")
	}

	var credentials string
	for index := strings.LastIndex(rest, "@"); index >= 0; index = strings.LastIndex(rest[:index], "@") {
		if !credentialInQuery.MatchString(rest[:index]) {
			credentials, rest = rest[:index], rest[index+1:]
			break
		}
	}
	location, rawQuery, _ := strings.Cut(rest, "?")
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, errors.New("endpoint: the part after ? is not a valid URL query")
	}
	for key, value := range params {
		query.Set(key, string(value))
	}
	if scheme == "https" {
		query.Set("secure", "true")
	}
	user, password, _ := strings.Cut(credentials, ":")
	auth := clickhouse.Auth{Username: popParameter(query, "username", unescape(user)), Password: popParameter(query, "password", unescape(password))}

	hosts, database, _ := strings.Cut(location, "/")
	options, err := clickhouse.ParseDSN(scheme + "://placeholder?" + query.Encode())
	if err != nil {
		return nil, fmt.Errorf("endpoint: %w", err)
	}
	index := slices.Index(options.Addr, "placeholder")
	options.Addr = slices.Replace(options.Addr, index, index+1, strings.Split(hosts, ",")...)
	auth.Database = popParameter(query, "database", unescape(database))
	options.Auth = auth
	return options, nil
}

func popParameter(query url.Values, key, fallback string) string {
	if query.Has(key) {
		defer query.Del(key)
		return query.Get(key)
	}
	return fallback
}

// unescape returns text that is not percent-encoded unchanged.
func unescape(s string) string {
	if decoded, err := url.PathUnescape(s); err == nil {
		return decoded
	}
	return s
}

// selectDefaultPort returns the port of an address that has none. For HTTP it is that of any URL.
func selectDefaultPort(protocol clickhouse.Protocol, isSecure bool) string {
	switch {
	case protocol == clickhouse.HTTP && isSecure:
		return "443"
	case protocol == clickhouse.HTTP:
		return "80"
	case isSecure:
		return "9440"
	}
	return "9000"
}

// completeAddresses adds the default port to each address, and validates it.
func completeAddresses(addresses []string, protocol clickhouse.Protocol, isSecure bool) error {
	for i, address := range addresses {
		address = strings.TrimSpace(address)
		if strings.LastIndex(address, ":") <= strings.LastIndex(address, "]") {
			address += ":" + selectDefaultPort(protocol, isSecure)
		}
		host, port, err := net.SplitHostPort(address)
		if number, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || number == 0 || host == "" {
			return fmt.Errorf("endpoint: address %d is not host:port", i+1)
		}
		if protocol == clickhouse.Native && (port == "8123" || port == "8443") {
			return fmt.Errorf("endpoint: %s is ClickHouse's HTTP port: %s", port, httpPortAdvice)
		}
		addresses[i] = address
	}
	return nil
}

func areAllLoopback(addresses []string) bool {
	return !slices.ContainsFunc(addresses, func(address string) bool {
		host, _, _ := net.SplitHostPort(address)
		return host != "localhost" && !net.ParseIP(host).IsLoopback()
	})
}
