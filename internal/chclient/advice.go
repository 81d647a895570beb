package chclient

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
)

const errReplicaAlreadyExists proto.Error = 253

// AddAdvice appends the fix for an error, if one is known.
func AddAdvice(err error) error {
	if advice := FindAdvice(err); advice != "" {
		return fmt.Errorf("%w (%s)", err, advice)
	}
	return err
}

// FindAdvice returns the fix for an error, or "" if none is known.
func FindAdvice(err error) (advice string) {
	if err == nil {
		return ""
	}
	class := ClassifyError(err)
	_, isCertificateError := errors.AsType[*tls.CertificateVerificationError](err)
	_, isPlainTextPeer := errors.AsType[tls.RecordHeaderError](err)
	proxyResponse, isProxyResponse := errors.AsType[*proxyResponseError](err)
	switch {
	// 72 is the first byte, H, of an HTTP response.
	case strings.Contains(err.Error(), "packet [72]"), strings.Contains(err.Error(), "packet type 72"):
		advice = "the endpoint answers in HTTP: " + httpPortAdvice
	case isProxyResponse:
		advice = proxyResponse.getAdvice()
	case isCertificateError:
		advice = "set tls::ca_file to the authority that signed the server's certificate"
	case isPlainTextPeer:
		advice = "this port does not speak TLS; the TLS port is usually 9440, or 8443 for https://"
	case isDialError(err):
		advice = "check that ClickHouse is running at the endpoint"
	case class == AuthenticationFailed:
		advice = "check username and password"
	case parseRejectedSetting(err) != "":
		advice = "the user's profile locks the setting " + parseRejectedSetting(err) + ": remove the constraint or readonly = 1, or see Pinned settings in docs/configuration.md"
	case class == PermissionDenied:
		advice = "grant the user this privilege; an INSERT-only user needs create_schema: false"
	case IsBlockTypeMismatch(err):
		advice = "a column of the table differs from its declared type; typehouse schema status names it"
	case HasCode(err, errReplicaAlreadyExists):
		advice = "Keeper still lists the node that this one replaces: run SYSTEM DROP REPLICA with its name on another replica"
	case strings.Contains(err.Error(), "Macro 'uuid'"):
		advice = "{uuid} needs ON CLUSTER: remove table_engine::params, or use {database}/{table} in the path"
	case HasCode(err, proto.ErrTooManyParts):
		advice = "the server's merges are behind; larger batches or a gateway in front of it help"
	}
	return advice
}
