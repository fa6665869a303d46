// Package static embeds the console's assets and serves them under checksummed addresses.
package static

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"strings"
	"sync"
)

//go:embed *.css *.js *.svg third_party
var files embed.FS

// Prefix is where assets are served.
const Prefix = "/static/"

// checksum covers every file, so that a style sheet's relative links change with it.
var checksum = sync.OnceValue(func() string {
	hash := sha256.New()
	_ = fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, _ error) error { // Embedded files cannot fail.
		content, _ := files.ReadFile(path)
		hash.Write(content)
		return nil
	})
	return hex.EncodeToString(hash.Sum(nil)[:6])
})

// URL returns an asset's address.
func URL(name string) string { return Prefix + checksum() + "/" + name }

// Serve answers a request for a URL. Only the current checksum may be cached for good.
func Serve(w http.ResponseWriter, r *http.Request) {
	version, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, Prefix), "/")
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
		http.NotFound(w, r)
		return
	}
	if version == checksum() {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, name)
}
