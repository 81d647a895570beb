package dynamodb

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
)

// A batch is committed when it reaches either limit.
const (
	maxBatchItems = 50_000
	maxBatchBytes = 16 << 20
)

// change is an item's latest state. Its JSON encoding is stored in the errors table's content column.
type change struct {
	// Item is in DynamoDB JSON. For a deleted item it has only the key attributes.
	Item    json.RawMessage `json:"item"`
	Deleted bool            `json:"deleted,omitempty"`

	// key identifies the item. line is its JSONEachRow encoding, which is valid only if err is nil.
	key, line string
	err       error
}

// changeSet holds the last change of each item.
type changeSet struct {
	keyAttributes          []string
	rowEncoder, keyEncoder rowEncoder

	byKey     map[string]change
	sizeBytes int
}

func newChangeSet(keyAttributes []string, l *tableLayout, ignoreUnknown bool) *changeSet {
	return &changeSet{keyAttributes: keyAttributes, rowEncoder: newRowEncoder(l.inputs, ignoreUnknown), keyEncoder: newRowEncoder(l.keys, true), byKey: map[string]change{}}
}

func (c *changeSet) isFull() bool {
	return len(c.byKey) >= maxBatchItems || c.sizeBytes >= maxBatchBytes
}

func (c *changeSet) addItem(attributes item, deleted bool) error {
	itemChange, err := c.convertItem(attributes, deleted)
	if err == nil {
		c.putChange(itemChange)
	}
	return err
}

func (c *changeSet) putChange(itemChange change) {
	c.byKey[itemChange.key] = itemChange
	c.sizeBytes += len(itemChange.Item)
}

func (c *changeSet) convertItem(attributes item, deleted bool) (itemChange change, err error) {
	key := item{}
	for _, name := range c.keyAttributes {
		if key[name] = attributes[name]; key[name] == nil {
			return itemChange, fmt.Errorf("item is missing the key attribute %q", name)
		}
	}
	name, err := rowEncoder{}.encodeLine(key)
	if err != nil {
		return itemChange, err
	}
	itemChange = change{key: name[:len(name)-1], Deleted: deleted}
	if deleted {
		itemChange.line, itemChange.err = c.keyEncoder.encodeLine(key)
	} else {
		itemChange.line, itemChange.err = c.rowEncoder.encodeLine(attributes)
	}
	itemChange.Item, err = attributevalue.MarshalMapJSON(attributes)
	return itemChange, err
}

// parseFailure decodes a change from the errors table. If asDelete is set, it returns a deletion of that item.
func (c *changeSet) parseFailure(content string, asDelete bool) (itemChange change, err error) {
	if err := json.Unmarshal([]byte(content), &itemChange); err != nil {
		return itemChange, err
	}
	attributes, err := attributevalue.UnmarshalMapJSON(itemChange.Item)
	if err != nil {
		return itemChange, err
	}
	return c.convertItem(attributes, itemChange.Deleted || asDelete)
}

func (c *changeSet) takeAll() []change {
	batchChanges := slices.Collect(maps.Values(c.byKey))
	c.byKey, c.sizeBytes = map[string]change{}, 0
	return batchChanges
}
