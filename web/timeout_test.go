package web

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
)

func TestAPageThatTimesOutSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		console := &Console{Log: slog.New(slog.DiscardHandler)}
		slow := route{role: anyone, page: func(_ http.ResponseWriter, r *http.Request) error {
			<-r.Context().Done()
			return r.Context().Err()
		}}
		answer := httptest.NewRecorder()
		console.handle(slow)(answer, httptest.NewRequest(http.MethodGet, "/inbox", nil))
		if answer.Code != http.StatusServiceUnavailable || !strings.Contains(answer.Body.String(), "timed out after 15 seconds") {
			t.Errorf("got %d: %s", answer.Code, answer.Body)
		}
	})
}

func TestADownloadThatIsCutShortFailsAndSaysSoInItsLastLine(t *testing.T) {
	console := &Console{Log: slog.New(slog.DiscardHandler)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "the first row")
		console.abortDownload(w, errors.New("on purpose"))
	}))
	defer server.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := server.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err == nil || !strings.Contains(string(body), "this file is incomplete") {
		t.Errorf("got %q, %v", body, err)
	}
}
