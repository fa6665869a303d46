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

// checksum is part of every asset's address. It covers all the files together, because a style sheet links to its
// fonts by relative paths, and so they must share one directory that changes when any of them does.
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

// Serve answers a request for an address that URL made. Browsers may cache the answer for a year. An address with
// another checksum, such as one from a page opened before an upgrade, gets the current file without that permission.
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
