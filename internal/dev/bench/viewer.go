package main

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"
)

const viewerPartitions = 12

// timeViewer asks a real server for the viewer's pages, as a browser does.
func (b *bench) timeViewer(ctx context.Context) error {
	const topic = "viewed"
	if _, err := b.produceOrders(ctx, ordersTopic{name: topic, partitions: viewerPartitions, count: b.messages}); err != nil {
		return err
	}
	database, err := b.newDatabase(ctx, "")
	if err != nil {
		return err
	}
	server, err := b.serve(ctx, database, fmt.Sprintf("clusters: [{name: main, nodes: [%q]}]", b.kafka.Address))
	if err != nil {
		return err
	}
	defer server.Kill()
	fmt.Printf("\nviewer: %d orders in %d partitions\n", b.messages, viewerPartitions)
	newest, err := b.repeat(func() (float64, error) {
		began := time.Now()
		page, err := server.get(ctx, "/topics/1/"+topic)
		if shown := strings.Count(page, `<article class="record">`); err == nil && shown != 50 {
			err = fmt.Errorf("the page shows %d messages", shown)
		}
		return time.Since(began).Seconds() * 1000, err
	})
	if err != nil {
		return err
	}
	fmt.Printf("the newest 50: %v ms\n", newest)
	// The first order is the last that a search from the newest reaches.
	for _, search := range []string{`text={"id":0,`, `field=id&value=0`} {
		rate, err := b.repeat(func() (float64, error) {
			began := time.Now()
			err := server.search(ctx, "/topics/1/"+topic+"?"+search)
			return float64(b.messages) / 1000 / time.Since(began).Seconds(), err
		})
		if err != nil {
			return err
		}
		fmt.Printf("a search for %s: %v thousand a second\n", search, rate)
	}
	fmt.Printf("the server's peak memory: %.0f MB\n", peakMemory(server.Process))
	return nil
}

var nextPart = regexp.MustCompile(`hx-get="([^"]+)" hx-trigger="load"`)

// search follows a search to its end, and checks that it finds one message.
func (s server) search(ctx context.Context, path string) error {
	for found := 0; ; {
		page, err := s.get(ctx, path)
		if err != nil {
			return err
		}
		found += strings.Count(page, `<article class="record">`)
		if next := nextPart.FindStringSubmatch(page); next != nil {
			path = html.UnescapeString(next[1])
		} else if found != 1 {
			return fmt.Errorf("the search found %d messages", found)
		} else {
			return nil
		}
	}
}

func (s server) get(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+path, nil)
	if err != nil {
		return "", err
	}
	request.AddCookie(&http.Cookie{Name: "tidemark_session", Value: sessionToken})
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", path, response.Status)
	}
	return string(page), err
}
