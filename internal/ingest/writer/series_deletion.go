package writer

import (
	"context"
	"fmt"

	"github.com/typehouse/typehouse/internal/schema"
)

// detectDeletion reports whether `typehouse delete` has changed the series table's comment since
// the previous call. The cache's samples cannot detect the deletion of only some series.
func (s session) detectDeletion(ctx context.Context) (bool, error) {
	checksum, err := s.queryUInt32(ctx, fmt.Sprintf("SELECT toUInt32(sumIf(CRC32(comment), comment != %s)) FROM system.tables WHERE database = %s AND name = %s",
		schema.QuoteLiteral(schema.OwnershipComment), schema.QuoteLiteral(s.Layout.Database), schema.QuoteLiteral(schema.Series.Name)))
	return err == nil && s.host.series.commentChecksum.Swap(checksum) != checksum, err
}
