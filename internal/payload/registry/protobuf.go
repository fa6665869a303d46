package registry

import (
	"context"
	"errors"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// maxDepth bounds the nesting of messages. Deeper JSON would be refused by payload.MaxDepth anyway.
const maxDepth = 256

func protobufDecoder(ctx context.Context, schemas []namedSchema) (decoder, error) {
	texts := map[string]string{}
	for _, s := range schemas {
		texts[s.name] = s.Schema.Schema
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(texts)})}
	files, err := compiler.Compile(ctx, schemas[len(schemas)-1].name)
	return func(data []byte) ([]byte, error) {
		// The indexes lead through the file's nested messages to the one that was written.
		indexes, data, err := new(sr.ConfluentHeader).DecodeIndex(data, maxDepth)
		if err != nil {
			return nil, err
		}
		var written protoreflect.MessageDescriptor
		messages := files[0].Messages()
		for _, index := range indexes {
			if index < 0 || index >= messages.Len() {
				return nil, errors.New("it names a message that the schema does not have")
			}
			written = messages.Get(index)
			messages = written.Messages()
		}
		message := dynamicpb.NewMessage(written)
		if err := (proto.UnmarshalOptions{RecursionLimit: maxDepth}).Unmarshal(data, message); err != nil {
			return nil, err
		}
		// A zero is not on the wire, but it is a value: left out, it would take the column's default.
		return protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(message)
	}, err
}
