package query

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// checkHost prevents DNS rebinding: a web page whose domain resolves to the loopback address could
// otherwise read from a server that has neither an authenticator nor TLS.
func (c *Config) checkHost(listenAddr net.Addr, next http.Handler) http.Handler {
	tcpAddr, isTCP := listenAddr.(*net.TCPAddr)
	if !isTCP || !tcpAddr.IP.IsLoopback() || c.HTTP.Auth.HasValue() || c.HTTP.TLS.HasValue() {
		return next
	}
	// An HTTP/1.0 request can have an empty Host.
	allowedNames := []string{"", "localhost", "host.docker.internal", parseHostName(c.HTTP.NetAddr.Endpoint)}
	for _, host := range c.AllowedHosts {
		allowedNames = append(allowedNames, parseHostName(host))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := parseHostName(r.Host)
		if _, err := netip.ParseAddr(name); err != nil && !slices.Contains(allowedNames, name) && !strings.HasSuffix(name, ".localhost") {
			writeError(w, &apiError{Status: http.StatusForbidden, Message: fmt.Sprintf("Host %q is not allowed: add it to allowed_hosts, or configure an authenticator", name)})
			return
		}
		next.ServeHTTP(w, r)
	})
}

// parseHostName returns the host of HOST or HOST:PORT in lowercase, without a trailing dot.
func parseHostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}
