package kafka

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// sharedDecompressor serves every fetch of the process, since a decoder keeps megabytes of buffers. franz-go bounds
// its decompressor only inside a client, so one is made to take it from. That client never connects.
var sharedDecompressor = sync.OnceValues(func() (kgo.Decompressor, error) {
	client, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(maxResponseBytes))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	decompressor, _ := client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	return decompressor, nil
})

// Decompress unpacks one record batch. It returns kgo.ErrMaxDecompress for one that is larger than 256 MiB unpacked.
func Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	decompressor, err := sharedDecompressor()
	if err != nil {
		return nil, err
	}
	return decompressor.Decompress(compressed, codec)
}

// boundedDecompressor is Decompress for the fetches that are made outside a group, such as those of a page.
type boundedDecompressor struct{}

func (boundedDecompressor) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	return Decompress(compressed, codec)
}
