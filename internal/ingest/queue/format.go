package queue

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"uuid"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/ingest/batch"
)

// This file encodes and decodes the frames of queue format version 2, which docs/delivery.md specifies.

const (
	frameMagic = "THQ2"
	// frameHeaderSize covers the magic, the type, the payload length and two checksums.
	frameHeaderSize   = len(frameMagic) + 1 + 3*4
	summaryFrameSize  = frameHeaderSize + 4*4
	requestPrefixSize = 3 * 4
)

type frameType byte

const (
	summaryFrame    frameType = 1
	requestFrame    frameType = 2
	checkpointFrame frameType = 3
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksumHeader includes the segment id, which senders do not know. A frame
// forged inside a payload is therefore not accepted when decoding resynchronizes.
func checksumHeader(id uuid.UUID, header []byte) uint32 {
	return crc32.Update(crc32.Checksum(id[:], castagnoli), castagnoli, header)
}

// encodeFrameHead returns a frame up to its body. The payload is fields, then body.
func encodeFrameHead(id uuid.UUID, kind frameType, body []byte, fields ...int) []byte {
	head := make(rowbinary.Buffer, frameHeaderSize, summaryFrameSize)
	for _, field := range fields {
		head.Uint32(uint32(field))
	}
	prefix := head[frameHeaderSize:]
	header := append(head[:0], frameMagic...)
	header.Byte(byte(kind))
	header.Uint32(uint32(len(prefix) + len(body)))
	header.Uint32(crc32.Update(crc32.Checksum(prefix, castagnoli), castagnoli, body))
	header.Uint32(checksumHeader(id, header))
	return head
}

func encodeSummary(s Summary) []byte {
	return encodeFrameHead(s.ID, summaryFrame, nil, s.RecordCount, s.RequestCount, s.ItemCount, s.ByteCount)
}

// encodeRecord returns a frame in two pieces, so that a large body needs no copy.
func encodeRecord(id uuid.UUID, record Record) (head, body []byte) {
	if record.Checkpoint != nil {
		return encodeFrameHead(id, checkpointFrame, record.Checkpoint), record.Checkpoint
	}
	r := record.Request
	return encodeFrameHead(id, requestFrame, r.Entries, r.FirstIndex, r.Limit.Items, r.Limit.Bytes), r.Entries
}

// decodeFrame returns the frame at the start of data, or false if it is not intact.
func decodeFrame(id uuid.UUID, data []byte) (kind frameType, payload []byte, ok bool) {
	const checksumOffset = frameHeaderSize - 4
	if len(data) < frameHeaderSize || binary.LittleEndian.Uint32(data[checksumOffset:]) != checksumHeader(id, data[:checksumOffset]) {
		return 0, nil, false
	}
	header := rowbinary.NewCursor(data[len(frameMagic):frameHeaderSize])
	kind, length, checksum := frameType(header.Byte()), header.Uint32(), header.Uint32()
	if payload = data[frameHeaderSize:]; int64(length) > int64(len(payload)) {
		return 0, nil, false
	}
	payload = payload[:length:length]
	return kind, payload, crc32.Checksum(payload, castagnoli) == checksum
}

func decodeSummary(id uuid.UUID, data []byte) (Summary, bool) {
	kind, payload, ok := decodeFrame(id, data)
	fields := rowbinary.NewCursor(payload)
	return Summary{id, int(fields.Uint32()), int(fields.Uint32()), int(fields.Uint32()), int(fields.Uint32())}, ok && kind == summaryFrame
}

// decodeRecords appends the intact records of data to c, aliasing data. After
// damage it resumes at the next intact frame.
func (c *Contents) decodeRecords(id uuid.UUID, data []byte) {
	for resynchronizing := false; len(data) > 0; {
		if kind, payload, ok := decodeFrame(id, data); ok {
			c.addFrame(kind, payload)
			data, resynchronizing = data[frameHeaderSize+len(payload):], false
			continue
		}
		if !resynchronizing {
			c.CorruptRecords++
		}
		next := bytes.Index(data[1:], []byte(frameMagic))
		if next < 0 {
			return
		}
		data, resynchronizing = data[1+next:], true
	}
}

func (c *Contents) addFrame(kind frameType, payload []byte) {
	switch kind {
	case checkpointFrame:
		c.Checkpoints = append(c.Checkpoints, payload)
	case requestFrame:
		fields := rowbinary.NewCursor(payload)
		firstIndex, limit := int(fields.Uint32()), batch.Limit{Items: int(fields.Uint32()), Bytes: int(fields.Uint32())}
		request, err := batch.ParseRequest(fields.Remaining())
		if err != nil || len(payload) < requestPrefixSize {
			c.CorruptRecords++
			return
		}
		request.FirstIndex, request.Limit = firstIndex, limit
		c.Requests = append(c.Requests, request)
	}
}
