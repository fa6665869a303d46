package static

import (
	"bytes"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"
)

func get(address string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	Serve(response, httptest.NewRequest(http.MethodGet, address, nil))
	return response
}

func TestAnAssetIsServedWithItsTypeAndMayBeCached(t *testing.T) {
	for name, contentType := range map[string]string{"theme.css": "text/css", "console.js": "javascript", "logo.svg": "image/svg+xml"} {
		want, err := files.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		response := get(URL(name))
		if response.Code != http.StatusOK || !bytes.Equal(response.Body.Bytes(), want) {
			t.Errorf("%s: status %d with %d bytes, want %d bytes", name, response.Code, response.Body.Len(), len(want))
		}
		if got := response.Header().Get("Content-Type"); !strings.Contains(got, contentType) {
			t.Errorf("%s: Content-Type is %q, want %s", name, got, contentType)
		}
		if got := response.Header().Get("Cache-Control"); got != "public, max-age=31536000, immutable" {
			t.Errorf("%s: Cache-Control is %q", name, got)
		}
	}
}

func TestAnAddressFromAnotherVersionIsServedWithoutCaching(t *testing.T) {
	response := get(Prefix + "000000000000/theme.css")
	if caching := response.Header().Get("Cache-Control"); response.Code != http.StatusOK || caching != "" {
		t.Errorf("status %d, Cache-Control %q", response.Code, caching)
	}
}

func TestWhatIsNotAnAssetIsNotFound(t *testing.T) {
	for _, name := range []string{"", "missing.css", "third_party", "third_party/", "static.go", "../theme.css"} {
		response := get(URL(name))
		if caching := response.Header().Get("Cache-Control"); response.Code != http.StatusNotFound || caching != "" {
			t.Errorf("%q: status %d, Cache-Control %q", name, response.Code, caching)
		}
	}
}

func TestFontsThatStyleSheetsNameAreServed(t *testing.T) {
	fontLink := regexp.MustCompile(`url\(["']?([^"')]+\.woff2)`)
	sheets, err := fs.Glob(files, "*.css")
	if err != nil {
		t.Fatal(err)
	}
	links := 0
	for _, sheet := range sheets {
		for _, link := range fontLink.FindAllStringSubmatch(get(URL(sheet)).Body.String(), -1) {
			links++
			if response := get(path.Join(path.Dir(URL(sheet)), link[1])); response.Code != http.StatusOK {
				t.Errorf("%s links to %s: status %d", sheet, link[1], response.Code)
			}
		}
	}
	if links == 0 {
		t.Error("no style sheet names a font")
	}
}
