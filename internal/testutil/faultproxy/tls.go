package faultproxy

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// CAPEM returns the PEM-encoded CA certificate of a proxy created by StartTLS.
func (p *Proxy) CAPEM() string { return string(p.caPEM) }

// CAFile writes CAPEM to a temporary file and returns its path.
func (p *Proxy) CAFile() string {
	path := filepath.Join(p.t.TempDir(), "ca.pem")
	require.NoError(p.t, os.WriteFile(path, p.caPEM, 0o600))
	return path
}

func newCertificate(t testing.TB) (cert tls.Certificate, caPEM []byte) {
	caPublic, caKey, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	public, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)

	notBefore, notAfter := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	ca := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "faultproxy CA"},
		NotBefore: notBefore, NotAfter: notAfter,
		KeyUsage: x509.KeyUsageCertSign,
		IsCA:     true, BasicConstraintsValid: true,
	}
	leaf := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "faultproxy"},
		NotBefore: notBefore, NotAfter: notAfter,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	caDER, err := x509.CreateCertificate(rand.Reader, ca, ca, caPublic, caKey)
	require.NoError(t, err)
	leafDER, err := x509.CreateCertificate(rand.Reader, leaf, ca, public, caKey)
	require.NoError(t, err)
	return tls.Certificate{Certificate: [][]byte{leafDER}, PrivateKey: key},
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: caDER})
}
