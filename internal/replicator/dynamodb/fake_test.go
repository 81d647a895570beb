package dynamodb_test

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"math/big"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

type (
	jsonObject = map[string]any
	fakeItem   = map[string]json.RawMessage
)

// fakeDynamoDB serves a DynamoDB table and its stream. It simulates what moto does not: shard splits, empty
// pages, paginated listings, iterator expiry, trimming and throttling.
type fakeDynamoDB struct {
	url  string
	keys []string
	// beforeOperation, if set, is called before each operation. It returns the name of an exception to respond with,
	// or "".
	beforeOperation func(operation string) string

	mu          sync.Mutex
	viewType    string
	streamID    int
	clockOffset time.Duration
	items       map[string]fakeItem
	shards      []*fakeShard
	sequence    *big.Int
	// Iterators of an earlier generation have expired.
	generation int
}

type fakeShard struct {
	id, parent string
	// The shard owns the keys whose hash is in [hashStart, hashEnd).
	hashStart, hashEnd uint64
	closed, deleted    bool
	// records has a nil entry for each empty page. The first trimmedCount entries are unreadable.
	records      []*fakeRecord
	trimmedCount int
}

type fakeRecord struct {
	sequence string
	json     jsonObject
}

const fakePageSize = 7

func newFakeDynamoDB(t *testing.T, keys ...string) *fakeDynamoDB {
	// The sequence numbers gain a digit after a few writes, so a lexicographic comparison would fail.
	first, _ := new(big.Int).SetString("999999999999999999990", 10)
	f := &fakeDynamoDB{keys: keys, viewType: "NEW_IMAGE", items: map[string]fakeItem{}, sequence: first}
	f.replaceStream()
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

// withLock calls mutate with f.mu held.
func (f *fakeDynamoDB) withLock(mutate func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	mutate()
}

func (f *fakeDynamoDB) replaceStream() {
	f.streamID++
	f.shards = nil
	f.addShard("", 0, 1<<32)
}

func (f *fakeDynamoDB) addShard(parent string, hashStart, hashEnd uint64) {
	// Children sort before their parents.
	f.shards = append(f.shards, &fakeShard{id: fmt.Sprintf("shardId-%020d-%d", 1000-len(f.shards), f.streamID), parent: parent, hashStart: hashStart, hashEnd: hashEnd})
}

func (f *fakeDynamoDB) listOpenShards() []*fakeShard {
	return slices.DeleteFunc(slices.Clone(f.shards), func(s *fakeShard) bool { return s.closed })
}

func (f *fakeDynamoDB) splitShard(s *fakeShard) {
	s.closed = true
	f.addShard(s.id, s.hashStart, (s.hashStart+s.hashEnd)/2)
	f.addShard(s.id, (s.hashStart+s.hashEnd)/2, s.hashEnd)
}

func (f *fakeDynamoDB) trimStream() {
	for _, s := range f.shards {
		s.trimmedCount, s.deleted = len(s.records), s.closed
	}
}

func (f *fakeDynamoDB) extractKey(item fakeItem) (string, fakeItem) {
	key := fakeItem{}
	for _, name := range f.keys {
		key[name] = item[name]
	}
	text, _ := json.Marshal(key)
	return string(text), key
}

func (f *fakeDynamoDB) putItem(format string, args ...any) {
	f.applyEvent("MODIFY", fmt.Sprintf(format, args...))
}
func (f *fakeDynamoDB) deleteItem(format string, args ...any) {
	f.applyEvent("REMOVE", fmt.Sprintf(format, args...))
}

func (f *fakeDynamoDB) applyEvent(event, text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var item fakeItem
	if err := json.Unmarshal([]byte(text), &item); err != nil {
		panic(err)
	}
	name, key := f.extractKey(item)
	sequence := f.sequence.Add(f.sequence, big.NewInt(1)).String()
	body := jsonObject{"Keys": key, "SequenceNumber": sequence, "ApproximateCreationDateTime": time.Now().Add(f.clockOffset).Unix()}
	if delete(f.items, name); event != "REMOVE" {
		f.items[name], body["NewImage"] = item, item
	}
	hash := uint64(crc32.ChecksumIEEE([]byte(name)))
	for _, s := range f.listOpenShards() {
		if s.hashStart <= hash && hash < s.hashEnd {
			s.records = append(s.records, &fakeRecord{sequence, jsonObject{"eventName": event, "dynamodb": body}})
		}
	}
}

type fakeRequest struct {
	ExclusiveStartKey                                             fakeItem
	ExclusiveStartShardID, ShardID, SequenceNumber, ShardIterator string
	ConsistentRead                                                bool
}

func (f *fakeDynamoDB) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	var request fakeRequest
	var exception string
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		exception = "SerializationException"
	} else if f.beforeOperation != nil {
		exception = f.beforeOperation(operation)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	var response jsonObject
	if exception == "" {
		response, exception = f.handleOperation(operation, request)
	}
	w.Header().Set("Date", time.Now().Add(f.clockOffset).UTC().Format(http.TimeFormat))
	status := http.StatusOK
	if exception != "" {
		response, status = jsonObject{"__type": "com.amazonaws.dynamodb.v20120810#" + exception, "message": exception}, http.StatusBadRequest
	}
	body, _ := json.Marshal(response)
	w.Header().Set("X-Amz-Crc32", fmt.Sprint(crc32.ChecksumIEEE(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func (f *fakeDynamoDB) handleOperation(operation string, r fakeRequest) (response jsonObject, exception string) {
	switch operation {
	case "DescribeTable":
		return f.describeTable(), ""
	case "DescribeStream":
		return f.describeStream(r.ExclusiveStartShardID), ""
	case "GetShardIterator":
		return f.getShardIterator(r.ShardID, r.SequenceNumber)
	case "GetRecords":
		return f.getRecords(r.ShardIterator)
	case "Scan":
		if r.ConsistentRead {
			return f.scan(r.ExclusiveStartKey), ""
		}
	}
	return nil, "ValidationException"
}

func (f *fakeDynamoDB) describeTable() jsonObject {
	var keys, definitions []jsonObject
	for i, name := range f.keys {
		keys = append(keys, jsonObject{"AttributeName": name, "KeyType": []string{"HASH", "RANGE"}[i]})
		for _, item := range f.items {
			definitions = append(definitions, jsonObject{"AttributeName": name, "AttributeType": string(item[name][2])})
		}
	}
	table := jsonObject{"TableName": "jobs", "KeySchema": keys, "AttributeDefinitions": definitions}
	if f.viewType != "" {
		table["LatestStreamArn"] = fmt.Sprint("arn:aws:dynamodb:us-east-1:000000000000:table/jobs/stream/", f.streamID)
		table["StreamSpecification"] = jsonObject{"StreamEnabled": true, "StreamViewType": f.viewType}
	}
	return jsonObject{"Table": table}
}

func (f *fakeDynamoDB) scan(after fakeItem) jsonObject {
	start, _ := f.extractKey(after)
	var page []fakeItem
	for _, name := range slices.Sorted(maps.Keys(f.items)) {
		if after != nil && name <= start {
			continue
		}
		if page = append(page, f.items[name]); len(page) == fakePageSize {
			_, last := f.extractKey(f.items[name])
			return jsonObject{"Items": page, "LastEvaluatedKey": last, "ConsumedCapacity": jsonObject{"CapacityUnits": len(page)}}
		}
	}
	return jsonObject{"Items": page}
}

func (f *fakeDynamoDB) describeStream(after string) jsonObject {
	description, listed := jsonObject{"StreamStatus": "ENABLED"}, []jsonObject{}
	for _, s := range slices.Backward(f.shards) {
		if s.deleted || s.id <= after {
			continue
		}
		entry := jsonObject{"ShardId": s.id, "SequenceNumberRange": jsonObject{}}
		if s.parent != "" {
			entry["ParentShardId"] = s.parent
		}
		if s.closed {
			entry["SequenceNumberRange"] = jsonObject{"EndingSequenceNumber": f.sequence.String()}
		}
		if listed = append(listed, entry); len(listed) == fakePageSize {
			description["LastEvaluatedShardId"] = s.id
			break
		}
	}
	description["Shards"] = listed
	return jsonObject{"StreamDescription": description}
}

func (f *fakeDynamoDB) findShard(id string) *fakeShard {
	if i := slices.IndexFunc(f.shards, func(s *fakeShard) bool { return s.id == id && !s.deleted }); i >= 0 {
		return f.shards[i]
	}
	return nil
}

func (f *fakeDynamoDB) formatIterator(s *fakeShard, index int) string {
	return fmt.Sprint(s.id, " ", f.generation, " ", index)
}

func (f *fakeDynamoDB) getShardIterator(id, after string) (jsonObject, string) {
	s := f.findShard(id)
	if s == nil {
		return nil, "ResourceNotFoundException"
	}
	index := s.trimmedCount
	if after != "" {
		index = 1 + slices.IndexFunc(s.records, func(r *fakeRecord) bool { return r != nil && r.sequence == after })
		if index == 0 {
			return nil, "ValidationException"
		}
	}
	if index < s.trimmedCount {
		return nil, "TrimmedDataAccessException"
	}
	return jsonObject{"ShardIterator": f.formatIterator(s, index)}, ""
}

func (f *fakeDynamoDB) getRecords(iterator string) (jsonObject, string) {
	parts := strings.Fields(iterator)
	s := f.findShard(parts[0])
	index, _ := strconv.Atoi(parts[2])
	switch {
	case parts[1] != strconv.Itoa(f.generation):
		return nil, "ExpiredIteratorException"
	case s == nil:
		return nil, "ResourceNotFoundException"
	case index < s.trimmedCount:
		return nil, "TrimmedDataAccessException"
	}
	page := []jsonObject{}
	for ; index < len(s.records) && s.records[index] != nil && len(page) < fakePageSize; index++ {
		page = append(page, s.records[index].json)
	}
	if len(page) == 0 && index < len(s.records) {
		index++
	}
	response := jsonObject{"Records": page}
	if !s.closed || index < len(s.records) {
		response["NextShardIterator"] = f.formatIterator(s, index)
	}
	return response, ""
}
