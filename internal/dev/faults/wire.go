//go:build unix

package main

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
)

// wire carries one process's connections to PostgreSQL, and can break them.
type wire struct {
	listener net.Listener
	server   string
	// stall is held to stop all bytes without closing anything.
	stall sync.RWMutex
	// cuts is how many more COMMITs are passed on with their answer lost.
	cuts atomic.Int64
}

func newWire(server string) (*wire, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	w := &wire{listener: listener, server: server}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go w.connect(client)
		}
	}()
	return w, nil
}

func (w *wire) connect(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", w.server)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		w.pass(server, client, func([]byte) {})
		client.Close()
	}()
	w.pass(client, server, func(sent []byte) {
		if bytes.HasSuffix(sent, []byte("commit\x00")) && w.cuts.Load() > 0 && w.cuts.Add(-1) >= 0 {
			client.Close()
		}
	})
}

func (w *wire) pass(from, to net.Conn, see func([]byte)) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		w.stall.RLock()
		see(buffer[:n])
		w.stall.RUnlock()
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}
