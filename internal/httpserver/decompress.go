package httpserver

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"runtime"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"example.com/headgate/internal/problem"
)

// zstdWindow is the window size that RFC 9659 requires every HTTP recipient to support.
const zstdWindow = 8 << 20

// decompressor holds the decoders that are expensive to allocate, for reuse.
type decompressor struct {
	gzip gzip.Reader
	zstd *zstd.Decoder
}

// newDecompressorPool returns a pool of GOMAXPROCS decompressors. Decompression never waits for I/O, so more would not
// help.
func newDecompressorPool() chan *decompressor {
	decompressors := make(chan *decompressor, runtime.GOMAXPROCS(0))
	for range cap(decompressors) {
		decompressors <- new(decompressor)
	}
	return decompressors
}

// decompress returns x.wire decoded according to the Content-Encoding coding.
func (x *exchange) decompress(coding string) ([]byte, error) {
	if coding == "identity" || coding == "" {
		return x.wire, nil
	}
	in := <-x.server.decompressors
	defer func() { x.server.decompressors <- in }()

	var body []byte
	wire := bytes.NewReader(x.wire)
	r, err := in.open(coding, wire, x.server.options.Limits.Body)
	if err == nil {
		body, err = x.readAll(nil, r)
	}
	if err == nil && wire.Len() > 0 {
		err = errors.New("extra bytes follow the compressed data")
	}
	switch {
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, newProblem(http.StatusRequestEntityTooLarge, "the zstd window is past the limit; send less, or use level 19 or below")
	case err != nil:
		return nil, toReadError(err, "the body is not valid "+coding)
	}
	return body, nil
}

func (in *decompressor) open(coding string, wire *bytes.Reader, limit int64) (r io.Reader, err error) {
	switch coding {
	case "gzip", "x-gzip":
		return &in.gzip, in.gzip.Reset(wire)
	case "deflate":
		if r, err = zlib.NewReader(wire); !errors.Is(err, zlib.ErrHeader) {
			return r, err
		}
		_, err = wire.Seek(0, io.SeekStart)
		return flate.NewReader(wire), err // .NET and PHP send deflate without zlib's wrapper
	case "zstd":
		if in.zstd == nil {
			in.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(max(limit, zstdWindow))))
			if err != nil {
				return nil, err
			}
		}
		return in.zstd, in.zstd.Reset(wire)
	}
	return nil, newProblem(http.StatusUnsupportedMediaType, "the Content-Encoding %q is not supported; use gzip, deflate or zstd", problem.Truncate(coding))
}
