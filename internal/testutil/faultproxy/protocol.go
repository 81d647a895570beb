package faultproxy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/ClickHouse/ch-go/proto"
)

const (
	// A query's text starts within this many bytes of the write that holds its packet.
	maxQueryOffset = 8 << 10
	maxQuerySize   = 16 << 20
)

// parseHelloRevision returns the protocol revision in the client's Hello packet, or -1. The test
// servers are newer than both drivers, so this is the negotiated revision.
func parseHelloRevision(chunk []byte) int {
	var hello proto.ClientHello
	if chunk[0] != byte(proto.ClientCodeHello) || hello.Decode(proto.NewReader(bytes.NewReader(chunk[1:]))) != nil {
		return -1
	}
	return hello.ProtocolVersion
}

// insertQuery holds the offsets of an INSERT's query text. end may exceed the bytes read so far.
type insertQuery struct {
	start, end int
	compressed bool
}

// findInsert scans for the fields that precede the query text: stage, compression and length.
// Finding packet boundaries instead would require decoding every column type of every data block.
func findInsert(chunk []byte) (insertQuery, bool) {
	const keyword = "INSERT"
	for i := range min(len(chunk)-2, maxQueryOffset) {
		if chunk[i] != byte(proto.StageComplete) || chunk[i+1] > byte(proto.CompressionEnabled) {
			continue
		}
		size, n := binary.Uvarint(chunk[i+2:])
		if n <= 0 || size < uint64(len(keyword)) || size > maxQuerySize {
			continue
		}
		start := i + 2 + n
		end := start + int(size)
		text := bytes.TrimLeft(chunk[start:min(end, len(chunk))], " \t\r\n")
		if len(text) >= len(keyword) && bytes.EqualFold(text[:len(keyword)], []byte(keyword)) {
			return insertQuery{start: start, end: end, compressed: chunk[i+1] != 0}, true
		}
	}
	return insertQuery{}, false
}

// readRemainder appends to chunk from r until it contains the complete query text.
func (q insertQuery) readRemainder(chunk []byte, r io.Reader) ([]byte, error) {
	remainder := make([]byte, max(0, q.end-len(chunk)))
	_, err := io.ReadFull(r, remainder)
	return append(chunk, remainder...), err
}

// packetReader splits the server's reply to an INSERT into packets.
type packetReader struct {
	source     io.ByteReader
	decoder    *proto.Reader
	revision   int
	compressed bool
	packet     []byte
	closed     bool // distinguishes a connection error from a decoding error
}

func newPacketReader(source io.ByteReader, revision int, compressed bool) *packetReader {
	r := &packetReader{source: source, revision: revision, compressed: compressed}
	r.decoder = proto.NewReader(r)
	return r
}

// Read returns one byte at a time, so that the decoder never buffers part of the next packet.
func (r *packetReader) Read(p []byte) (int, error) {
	b, err := r.source.ReadByte()
	if err != nil {
		r.closed = true
		return 0, err
	}
	p[0], r.packet = b, append(r.packet, b)
	return 1, nil
}

// readPacket returns a packet's code and its bytes, which are valid until the next call.
func (r *packetReader) readPacket() (proto.ServerCode, []byte, error) {
	r.packet = r.packet[:0]
	n, err := r.decoder.UVarInt()
	if err != nil {
		return 0, nil, err
	}
	code := proto.ServerCode(n)
	switch code {
	case proto.ServerCodeEndOfStream, proto.ServerCodeException:
		// This is the last packet, so an exception's body can be forwarded without decoding.
	case proto.ServerCodeProgress:
		err = new(proto.Progress).DecodeAware(r.decoder, r.revision)
	case proto.ServerCodeProfile:
		err = new(proto.Profile).DecodeAware(r.decoder, r.revision)
	case proto.ServerCodeTableColumns:
		err = new(proto.TableColumns).DecodeAware(r.decoder, r.revision)
	case proto.ServerCodeData:
		err = r.skipBlock(code, nil) // a header, with no rows
	case proto.ServerProfileEvents:
		err = r.skipBlock(code, new(proto.ProfileEvents).Result())
	case proto.ServerCodeLog:
		err = r.skipBlock(code, new(proto.Logs).Result())
	default:
		err = fmt.Errorf("unexpected packet %d", n)
	}
	return code, r.packet, err
}

func (r *packetReader) skipBlock(code proto.ServerCode, columns proto.Result) error {
	if _, err := r.decoder.Str(); err != nil { // the name of a temporary table
		return err
	}
	if r.compressed && code.Compressible() {
		r.decoder.EnableCompression()
		defer r.decoder.DisableCompression()
	}
	return new(proto.Block).DecodeBlock(r.decoder, r.revision, columns)
}
