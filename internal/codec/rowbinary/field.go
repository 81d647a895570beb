package rowbinary

import "github.com/typehouse/typehouse/internal/schema"

// Field locates a column within its encoded part, from the table's declaration.
// With it, only the schema and the codec know the order of the columns.
type Field struct {
	// Part is the part that has the column.
	Part schema.Part
	// gaps has the number of fixed-width bytes before each string that precedes the column.
	gaps []int
	// offset is the number of fixed-width bytes after the last of those strings.
	offset int
}

// LocateField panics unless t has the column, after only fixed-width and string columns.
func LocateField(t *schema.Table, column string) Field {
	for _, group := range t.Groups {
		field, isReachable := Field{Part: group.Part}, true
		for _, c := range group.Columns {
			switch {
			case c.Name == column && isReachable:
				return field
			case c.Type.Shape == schema.Fixed:
				field.offset += c.Type.Width
			case c.Type.Shape == schema.Text, c.Type.Shape == schema.Dictionary:
				field.gaps, field.offset = append(field.gaps, field.offset), 0
			default:
				isReachable = false
			}
		}
	}
	panic("rowbinary: cannot locate column " + column + " of table " + t.Name)
}

// Seek returns a cursor at the column's value in part.
func (f *Field) Seek(part []byte) *Cursor {
	c := &Cursor{remaining: part}
	f.skip(c)
	return c
}

func (f *Field) skip(c *Cursor) {
	for _, gap := range f.gaps {
		c.remaining = c.remaining[min(gap, len(c.remaining)):]
		c.Bytes()
	}
	c.remaining = c.remaining[min(f.offset, len(c.remaining)):]
}
