package jaeger

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
)

// The parsers must never panic, and must reject any request that proto.Unmarshal rejects.
func FuzzRequests(f *testing.F) {
	tag := Message{}.AppendString(1, "key").AppendBytes(2, Message{}.AppendString(1, "value"))
	f.Add([]byte(Message{}.AppendBytes(1, Message{}.AppendString(1, "sixteen bytes id").AppendBytes(3, tag).AppendBytes(4, Message{}.AppendVarint(1, 5)).AppendVarint(8, 20))))
	f.Add([]byte{0x0a, 0x05, 0x01})
	f.Add([]byte("\x90\x90\x90\x900\x00")) // field number above the maximum
	f.Fuzz(func(t *testing.T, request []byte) {
		_, getTracesErr := ParseGetTraces(request)
		_, findTracesErr := ParseFindTraces(request)
		_, _, operationsErr := ParseGetOperations(request)
		_, _, dependenciesErr := ParseGetDependencies(request)
		if proto.Unmarshal(request, &emptypb.Empty{}) != nil {
			for _, err := range []error{getTracesErr, findTracesErr, operationsErr, dependenciesErr} {
				require.Error(t, err)
			}
		}
	})
}
