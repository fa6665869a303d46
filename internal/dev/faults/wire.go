//go:build unix

package main

import (
	"bytes"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// wire is a TCP proxy on loopback. It carries the connections between two parts, and can break them.
type wire struct {
	listener net.Listener
	// server returns the address to connect to, which a failover changes.
	server func() string
	// stall is held to stop all bytes without losing any.
	stall sync.RWMutex
	// cuts is how many more COMMITs are passed on with their answer lost.
	cuts atomic.Int64
	// delay is the longest that each piece of data is held up, as a time.Duration.
	delay atomic.Int64

	mu    sync.Mutex
	links map[*link]bool
	// refuses and swallows choose the new connections that are closed, or left half open. Each is nil while none is.
	refuses, swallows chooser
}

// chooser picks connections by the first bytes that their clients sent.
type chooser func(greeting []byte) bool

func everyConnection([]byte) bool { return true }

// link is one connection.
type link struct {
	client, server net.Conn
	greeting       []byte
	// isHalfOpen is set for good. From then on the bytes of both ends vanish, and neither is told if the other closes.
	isHalfOpen atomic.Bool
}

func fixed(address string) func() string { return func() string { return address } }

func newWire(server func() string) (*wire, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	w := &wire{listener: listener, server: server, links: map[*link]bool{}}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go w.connect(client)
		}
	}()
	return w, nil
}

func (w *wire) address() string { return w.listener.Addr().String() }

func (w *wire) close() {
	w.listener.Close()
	w.cut(everyConnection)
}

// cut closes the chosen connections, and such new ones until the wire is mended.
func (w *wire) cut(chosen chooser) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refuses = chosen
	for l := range w.links {
		if chosen(l.greeting) {
			l.client.Close()
			l.server.Close()
		}
	}
}

// leaveHalfOpen silences the chosen connections for ever, and such new ones until the wire is mended.
func (w *wire) leaveHalfOpen(chosen chooser) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.swallows = chosen
	for l := range w.links {
		if chosen(l.greeting) {
			l.isHalfOpen.Store(true)
		}
	}
}

// mend lets new connections work, at full speed.
func (w *wire) mend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refuses, w.swallows = nil, nil
	w.delay.Store(0)
}

// admit adds a connection, unless the wire is cut.
func (w *wire) admit(l *link) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refuses != nil && w.refuses(l.greeting) {
		return false
	}
	l.isHalfOpen.Store(w.swallows != nil && w.swallows(l.greeting))
	w.links[l] = true
	return true
}

// connect serves a connection until both its ends have closed. In every protocol here, the client speaks first.
func (w *wire) connect(client net.Conn) {
	defer client.Close()
	greeting := make([]byte, 256)
	n, err := client.Read(greeting)
	if err != nil {
		return
	}
	server, err := net.Dial("tcp", w.server())
	if err != nil {
		return
	}
	defer server.Close()
	l := &link{client: client, server: server, greeting: greeting[:n]}
	if !w.admit(l) {
		return
	}
	var directions sync.WaitGroup
	directions.Go(func() { w.pass(l, server, client, nil) })
	w.pass(l, client, server, l.greeting)
	if l.isHalfOpen.Load() {
		// A server's keepalives find out in the end that its client has gone. Otherwise its connections would run out.
		_ = server.SetReadDeadline(time.Now().Add(time.Minute)) // It may be closed already.
	}
	directions.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.links, l)
}

// pass carries one direction of a link, beginning with the data that has been read already.
func (w *wire) pass(l *link, from, to net.Conn, data []byte) {
	buffer := make([]byte, 64<<10)
	for err := error(nil); err == nil; {
		if len(data) > 0 {
			w.forward(l, to, data)
		}
		var n int
		n, err = from.Read(buffer)
		data = buffer[:n]
	}
	w.awaitStall()
	if !l.isHalfOpen.Load() {
		to.Close()
	}
}

func (w *wire) forward(l *link, to net.Conn, data []byte) {
	w.awaitStall()
	if longest := w.delay.Load(); longest > 0 {
		time.Sleep(time.Duration(rand.Int64N(longest)))
	}
	if l.isHalfOpen.Load() {
		return
	}
	if to == l.server && bytes.HasSuffix(data, []byte("commit\x00")) && w.cuts.Load() > 0 && w.cuts.Add(-1) >= 0 {
		l.client.Close()
	}
	_, _ = to.Write(data) // The other direction notices an end that has closed.
}

func (w *wire) awaitStall() {
	w.stall.RLock()
	defer w.stall.RUnlock()
}
