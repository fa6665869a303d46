package embedded

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
)

// serveJar serves a jar shaped like the real one, with one program in it, and returns its URL and checksum.
func serveJar(t *testing.T, program string) (url, checksum string) {
	t.Helper()
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	entry, entryErr := archive.Create("postgres-linux-x86_64.txz")
	compressed, compressErr := xz.NewWriter(entry)
	files := tar.NewWriter(compressed)
	headerErr := files.WriteHeader(&tar.Header{Name: program, Mode: 0o755, Size: 2})
	_, writeErr := files.Write([]byte("#!"))
	if err := errors.Join(entryErr, compressErr, headerErr, writeErr, files.Close(), compressed.Close(), archive.Close()); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(jar.Bytes()) }))
	t.Cleanup(server.Close)
	return server.URL, fmt.Sprintf("%x", sha256.Sum256(jar.Bytes()))
}

func TestADownloadIsUnpacked(t *testing.T) {
	url, checksum := serveJar(t, "bin/postgres")
	dir := filepath.Join(t.TempDir(), "postgresql")
	if err := install(t.Context(), url, checksum, dir); err != nil {
		t.Fatal(err)
	}
	if content, err := os.ReadFile(filepath.Join(dir, "bin", "postgres")); string(content) != "#!" {
		t.Errorf("got %q, %v", content, err)
	}
}

func TestABadDownloadLeavesNothing(t *testing.T) {
	url, _ := serveJar(t, "bin/postgres")
	escaping, checksum := serveJar(t, "../outside")
	for cause, source := range map[string][2]string{"not the expected": {url, "00"}, "escapes": {escaping, checksum}} {
		cache := t.TempDir()
		err := install(t.Context(), source[0], source[1], filepath.Join(cache, "postgresql"))
		if left, _ := os.ReadDir(cache); err == nil || !strings.Contains(err.Error(), cause) || len(left) > 0 {
			t.Errorf("want an error with %q and nothing left; got %v and %v", cause, err, left)
		}
	}
}

func TestADataDirectoryIsNeverOpenedByAnotherVersion(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(filepath.Join(dir, clusterDir), 0o700), os.WriteFile(filepath.Join(dir, clusterDir, "PG_VERSION"), []byte("99\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := Start(t.Context(), Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "cannot find PostgreSQL 99") {
		t.Errorf("got %v", err)
	}
}
