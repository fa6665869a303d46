package web

import (
	"fmt"
	"io"
	"mime"
	"net/http"

	"tidemark/internal/model"
)

func offerDownload(w http.ResponseWriter, contentType, name string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

// abortDownload cuts the connection, so that half a file cannot pass for a whole one. A proxy that speaks HTTP/1.0
// cannot tell a cut from an end, so the file's last line says it too.
func (c *Console) abortDownload(w http.ResponseWriter, err error) {
	c.Log.Warn("a download was cut short", "error", err)
	// These fail only if the browser has gone.
	_, _ = io.WriteString(w, "\nERROR: this file is incomplete, because the export was cut short. The server's log has the cause.\n")
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// sendBody offers a message's body as a file, byte for byte.
func sendBody(w http.ResponseWriter, tp model.TopicPartition, message model.Message) {
	offerDownload(w, "application/octet-stream", fmt.Sprintf("%s-%d-%d", tp.Topic, tp.Partition, message.Offset))
	_, _ = w.Write(message.Body) // A browser that has gone needs no answer.
}
