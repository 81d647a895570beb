package chclient

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/ClickHouse/ch-go/compress"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// defaultCompressionLevel is for gzip, deflate and br. It is ClickHouse's and clickhouse-go's default.
const defaultCompressionLevel = 3

// blockMethods are sent in ClickHouse's own compressed format, and the other methods as a Content-Encoding.
var blockMethods = map[clickhouse.CompressionMethod]compress.Method{
	clickhouse.CompressionLZ4:   compress.LZ4,
	clickhouse.CompressionLZ4HC: compress.LZ4HC,
	clickhouse.CompressionZSTD:  compress.ZSTD,
}

// requestCompressor compresses request bodies. It is safe for concurrent use.
type requestCompressor struct {
	clickhouse.Compression
	blockWriters, streamWriters sync.Pool
}

type streamWriter interface {
	io.WriteCloser
	Reset(io.Writer)
}

func newRequestCompressor(compression clickhouse.Compression) *requestCompressor {
	return &requestCompressor{Compression: compression}
}

func (c *requestCompressor) compressBody(content []byte) (httpBody, error) {
	if c.Method == clickhouse.CompressionNone {
		return httpBody{content: content}, nil
	}
	if method, ok := blockMethods[c.Method]; ok {
		return c.compressBlocks(method, content)
	}
	writer, err := c.acquireStreamWriter()
	if err != nil {
		return httpBody{}, err
	}
	defer c.streamWriters.Put(writer)
	var compressed bytes.Buffer
	writer.Reset(&compressed)
	_, err = writer.Write(content)
	err = errors.Join(err, writer.Close())
	return httpBody{content: compressed.Bytes(), header: http.Header{"Content-Encoding": {c.Method.String()}}}, err
}

func (c *requestCompressor) compressBlocks(method compress.Method, content []byte) (httpBody, error) {
	writer, ok := c.blockWriters.Get().(*compress.Writer)
	if !ok {
		writer = compress.NewWriter(compress.LevelZero, method)
	}
	defer c.blockWriters.Put(writer)
	err := writer.Compress(content)
	return httpBody{content: bytes.Clone(writer.Data), hasCompressedBlocks: true}, err
}

func (c *requestCompressor) acquireStreamWriter() (streamWriter, error) {
	if writer, ok := c.streamWriters.Get().(streamWriter); ok {
		return writer, nil
	}
	switch level := cmp.Or(c.Level, defaultCompressionLevel); c.Method {
	case clickhouse.CompressionGZIP:
		return gzip.NewWriterLevel(nil, level)
	case clickhouse.CompressionDeflate:
		return zlib.NewWriterLevel(nil, level)
	default:
		return brotli.NewWriterLevel(nil, level), nil
	}
}
