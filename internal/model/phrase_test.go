package model

import (
	"fmt"
	"net"
	"syscall"
	"testing"
)

func TestANetworkFailureReadsTheSameFromAnyLocalPort(t *testing.T) {
	for _, local := range []*net.TCPAddr{{IP: net.IPv4(10, 0, 0, 1), Port: 36764}, {IP: net.IPv6loopback, Port: 47226}} {
		err := &net.OpError{Op: "read", Net: "tcp", Source: local, Addr: &net.TCPAddr{IP: net.IPv4(10, 0, 0, 2), Port: 5432}, Err: syscall.ECONNRESET}
		got := Say("%v", fmt.Errorf("a->b: %w", err)).String()
		want := "a->b: read tcp 10.0.0.2:5432: " + syscall.ECONNRESET.Error()
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
