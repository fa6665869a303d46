package envelope_test

import (
	"strings"
	"testing"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/envelope"
)

func TestAPanicWhileReadingFailsOnlyThatMessage(t *testing.T) {
	var reader envelope.Reader
	for _, body := range [][]byte{[]byte(`[{"id":1}]`), []byte(`<o id="1"/>`), nil} {
		m := payload.Message{Sent: &model.Message{Key: []byte("1"), Body: body}, Key: []byte("1"), Text: body}
		err := reader.Changes(m, func(envelope.Change) error { panic("out of range") })
		if err == nil || !strings.Contains(err.Error(), "out of range") {
			t.Errorf("%s: got %v, want the panic as an error", body, err)
		}
		if err := reader.Changes(m, func(envelope.Change) error { return nil }); err != nil {
			t.Errorf("%s, after the panic: %v", body, err)
		}
	}
}
