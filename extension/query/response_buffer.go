package query

import (
	"cmp"
	"net/http"
	"strconv"
)

const responseChunkBytes = 64 << 10

// responseBuffer is an http.ResponseWriter that stores the body in chunks, so that a large body is never copied.
type responseBuffer struct {
	header http.Header
	// reserve is called for each chunk but the first, so an error response needs no reservation.
	reserve   func(byteCount int) error
	status    int
	chunks    [][]byte
	byteCount int
	// err is the reason why the body was discarded.
	err error
}

func (b *responseBuffer) Header() http.Header { return b.header }

func (b *responseBuffer) WriteHeader(status int) { b.status = cmp.Or(b.status, status) }

func (b *responseBuffer) Write(data []byte) (int, error) {
	for remaining := data; len(remaining) > 0 && b.err == nil; {
		if b.byteCount == 0 {
			b.chunks = [][]byte{nil}
		} else if b.byteCount%responseChunkBytes == 0 {
			if err := b.reserve(responseChunkBytes); err != nil {
				b.discard(err)
				break
			}
			b.chunks = append(b.chunks, make([]byte, 0, responseChunkBytes))
		}
		last := &b.chunks[len(b.chunks)-1]
		copyCount := min(len(remaining), responseChunkBytes-len(*last))
		*last, remaining = append(*last, remaining[:copyCount]...), remaining[copyCount:]
		b.byteCount += copyCount
	}
	if b.err != nil {
		return 0, b.err
	}
	return len(data), nil
}

// discard drops the body, so that the client receives err instead of a truncated response.
func (b *responseBuffer) discard(err error) { b.chunks, b.err = nil, cmp.Or(b.err, err) }

// copyHeaderTo writes the status and Content-Length to w, whose header map is b.header.
func (b *responseBuffer) copyHeaderTo(w http.ResponseWriter) {
	if b.byteCount > 0 {
		b.header.Set("Content-Length", strconv.Itoa(b.byteCount))
	}
	w.WriteHeader(cmp.Or(b.status, http.StatusOK))
}
