// Package codec has the encodings that the write path and the read path share.
package codec
