package queue

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"uuid"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/typehouse/typehouse/internal/ingest/batch"
)

// Queue format version 1 is exporterhelper's persistent queue. Each item is under
// its decimal index, and holds the byte 1 followed by a request's entries. Items
// are not copied: they are assigned to segments, which list their keys.

const (
	version1MetadataKey = "qmv0"
	// version1SegmentBytes is the intended size of a segment of version 1 items.
	version1SegmentBytes = 8 << 20
	// maxVersion1Items is far above any real queue, and bounds the memory used for corrupt metadata.
	maxVersion1Items = 1 << 25
)

func formatVersion1ListKey(id uuid.UUID) string { return formatSummaryKey(id) + "/v1" }

func (e *Extension) listVersion1Keys(id uuid.UUID) ([]string, error) {
	values, err := e.getValues(formatVersion1ListKey(id))
	if err != nil {
		return nil, err
	}
	return strings.Fields(string(values[0])), nil
}

// version1Metadata is exporterhelper's PersistentMetadata message.
type version1Metadata struct {
	itemCount, byteCount uint64
	// keys lists the items that were in flight, and then the unread ones.
	keys []string
}

func parseVersion1Metadata(message []byte) (version1Metadata, error) {
	const itemsField, bytesField, readIndexField, writeIndexField, inFlightField = 1, 2, 3, 4, 5
	var (
		fields = map[protowire.Number]uint64{}
		keys   []string
	)
	for len(message) > 0 {
		number, wireType, length := protowire.ConsumeField(message)
		if length < 0 {
			return version1Metadata{}, fmt.Errorf("key %s: %w", version1MetadataKey, protowire.ParseError(length))
		}
		_, _, tagLength := protowire.ConsumeTag(message)
		value := message[tagLength:length]
		if wireType == protowire.Fixed64Type {
			fields[number] = binary.LittleEndian.Uint64(value)
		} else if wireType == protowire.BytesType && number == inFlightField {
			for packed, _ := protowire.ConsumeBytes(value); len(packed) >= 8; packed = packed[8:] {
				keys = append(keys, strconv.FormatUint(binary.LittleEndian.Uint64(packed), 10))
			}
		}
		message = message[length:]
	}
	readIndex, writeIndex := fields[readIndexField], fields[writeIndexField]
	if writeIndex < readIndex || writeIndex-readIndex > maxVersion1Items {
		return version1Metadata{}, fmt.Errorf("key %s: read index %d and write index %d are inconsistent", version1MetadataKey, readIndex, writeIndex)
	}
	for index := readIndex; index < writeIndex; index++ {
		keys = append(keys, strconv.FormatUint(index, 10))
	}
	return version1Metadata{fields[itemsField], fields[bytesField], keys}, nil
}

// adoptVersion1 replaces the version 1 metadata with segments, in one Batch.
// Their item and byte counts are averages, which serve only to size the queue.
func (e *Extension) adoptVersion1(message []byte) ([]Summary, error) {
	metadata, err := parseVersion1Metadata(message)
	if err != nil || len(metadata.keys) == 0 {
		return nil, err
	}
	const maxRequestsPerSegment = 1000
	var (
		itemsPerRequest = int(min(metadata.itemCount/uint64(len(metadata.keys)), version1SegmentBytes))
		bytesPerRequest = int(min(metadata.byteCount/uint64(len(metadata.keys)), version1SegmentBytes))
		summaries       []Summary
		ids             []uuid.UUID
		operations      []*storage.Operation
	)
	for keys := range slices.Chunk(metadata.keys, min(version1SegmentBytes/max(bytesPerRequest, 1), maxRequestsPerSegment)) {
		summary := Summary{ID: uuid.NewV7(), RequestCount: len(keys), ItemCount: len(keys) * itemsPerRequest, ByteCount: len(keys) * bytesPerRequest}
		summaries, ids = append(summaries, summary), append(ids, summary.ID)
		operations = append(operations,
			storage.SetOperation(formatVersion1ListKey(summary.ID), []byte(strings.Join(keys, " "))),
			storage.SetOperation(formatSummaryKey(summary.ID), encodeSummary(summary)))
	}
	return summaries, e.updateIndex(operations, func(existing []uuid.UUID) []uuid.UUID { return append(existing, ids...) },
		[]*storage.Operation{storage.DeleteOperation(version1MetadataKey)})
}

func (c *Contents) decodeVersion1Items(items [][]byte) {
	const formatVersion = 1
	nextIndex := 0
	for _, item := range items {
		if len(item) == 0 || item[0] != formatVersion {
			c.UnreadableRequests++
			continue
		}
		request, err := batch.ParseRequest(item[1:])
		if err != nil {
			c.UnreadableRequests++
			continue
		}
		request.FirstIndex = nextIndex
		nextIndex += request.ItemCount
		c.Requests = append(c.Requests, request)
	}
}
