package query

import (
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// apiError is an error response. Its fields are safe to send to the client.
type apiError struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
	// Parameter is the name of the invalid parameter, if any.
	Parameter string `json:"parameter,omitempty"`
}

func (e *apiError) Error() string { return e.Message }

func newParameterError(name, format string, args ...any) *apiError {
	return &apiError{Status: http.StatusBadRequest, Parameter: name, Message: name + ": " + fmt.Sprintf(format, args...)}
}

// writeJSON encodes body incrementally. After an encoding error the client receives an error
// response or a closed connection, never a truncated response.
func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	err := jsonv2.MarshalWrite(w, body, json.DefaultOptionsV1())
	if err == nil {
		_, _ = io.WriteString(w, "\n") // a responseBuffer retains the error, and otherwise the client disconnected
	} else if buffer, ok := w.(*responseBuffer); ok {
		buffer.discard(err)
	} else {
		panic(http.ErrAbortHandler)
	}
}

// writeError sends only the message of an *apiError. Any other error may contain sensitive data and becomes a generic 500.
func writeError(w http.ResponseWriter, err error) {
	apiErr, ok := errors.AsType[*apiError](err)
	if !ok {
		apiErr = &apiError{Status: http.StatusInternalServerError, Message: "internal error"}
	}
	writeJSON(w, apiErr.Status, apiErr)
}

// writeServerError is the confighttp error handler, for invalid credentials and invalid content encodings.
func writeServerError(w http.ResponseWriter, _ *http.Request, message string, status int) {
	writeError(w, &apiError{Status: status, Message: message})
}

// muxErrorWriter converts http.ServeMux's plain-text 404 and 405 responses to JSON.
type muxErrorWriter struct{ http.ResponseWriter }

func (w muxErrorWriter) WriteHeader(status int) {
	message := "no such route; GET /api/v1/openapi.yaml lists them"
	if status == http.StatusMethodNotAllowed {
		message = "method not allowed; this route accepts " + w.Header().Get("Allow")
	}
	writeError(w.ResponseWriter, &apiError{Status: status, Message: message})
}

func (muxErrorWriter) Write(text []byte) (int, error) { return len(text), nil }
