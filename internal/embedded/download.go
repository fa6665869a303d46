package embedded

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/ulikunitz/xz"
)

const (
	downloadedMajor   = 18
	downloadedVersion = "18.3.0"
	// Zonky's builds of PostgreSQL, on Maven Central.
	downloadURL      = "https://repo1.maven.org/maven2/io/zonky/test/postgres/embedded-postgres-binaries-%[1]s/%[2]s/embedded-postgres-binaries-%[1]s-%[2]s.jar"
	maxDownloadBytes = 64 << 20
)

type build struct{ platform, sha256 string }

var builds = map[string]build{
	"linux/amd64":   {"linux-amd64", "1974c3a59c3ae010e9818e81637e425aad94eaac26e4ef533b42e081fe7ca345"},
	"linux/arm64":   {"linux-arm64v8", "1fb555a6602c13a113ab1f0cc9224d599948e85e51ac5f001393605505eaf78e"},
	"darwin/amd64":  {"darwin-amd64", "cb68c57232945f5e74db946e6077d70cec56bfed35959b21acc750cc80ca0977"},
	"darwin/arm64":  {"darwin-arm64v8", "a18ec9ec6a905e04f5a08a8f7870bddadd635feb54dee332a3daf80fada3cb1a"},
	"windows/amd64": {"windows-amd64", "e1e2bb484f775c0b70fbde39c69451a7a4925629a85d622f557fe6f60de37ba1"},
}

// download returns the bin directory of a cached PostgreSQL, fetching it the first time.
func download(ctx context.Context, announce func(string)) (string, error) {
	chosen, ok := builds[runtime.GOOS+"/"+runtime.GOARCH]
	if !ok {
		return "", fmt.Errorf("there is no build for %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "tidemark", "postgresql-"+downloadedVersion)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		announce(fmt.Sprintf("No PostgreSQL is installed. Downloading %s from Maven Central into %s", downloadedVersion, dir))
		if err := install(ctx, fmt.Sprintf(downloadURL, chosen.platform, downloadedVersion), chosen.sha256, dir); err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, "bin"), nil
}

// cacheDir is where downloads are kept. Under root it is /var/cache, because PostgreSQL then runs as another user,
// who cannot enter root's home.
func cacheDir() (string, error) {
	if os.Geteuid() == 0 {
		return "/var/cache", nil
	}
	return os.UserCacheDir()
}

// install downloads a jar, checks its SHA-256 and unpacks it into dir. It unpacks into a temporary directory and
// renames that, so that dir is complete if it exists.
func install(ctx context.Context, url, checksum, dir string) error {
	jar, err := fetch(ctx, url)
	if err != nil {
		return err
	}
	if sum := sha256.Sum256(jar); hex.EncodeToString(sum[:]) != checksum {
		return fmt.Errorf("%s has SHA-256 %x, not the expected %s", url, sum, checksum)
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "unpacking-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := errors.Join(unpackJar(jar, draft), os.Chmod(draft, 0o755)); err != nil {
		return err
	}
	if err := os.Rename(draft, dir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil // Another process was quicker.
}

func fetch(ctx context.Context, url string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", url, response.Status)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxDownloadBytes))
}

// unpackJar unpacks the one tar.xz that the jar holds.
func unpackJar(jar []byte, dir string) error {
	archive, err := zip.NewReader(bytes.NewReader(jar), int64(len(jar)))
	if err != nil {
		return err
	}
	names, _ := fs.Glob(archive, "*.txz") // The pattern is well formed.
	if len(names) != 1 {
		return errors.New("the download does not hold PostgreSQL")
	}
	compressed, err := archive.Open(names[0])
	if err != nil {
		return err
	}
	defer compressed.Close()
	stream, err := xz.NewReader(bufio.NewReader(compressed))
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	files := tar.NewReader(stream)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := unpackEntry(root, header, files); err != nil {
			return err
		}
	}
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	if err := root.MkdirAll(filepath.Dir(header.Name), 0o755); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	case tar.TypeLink:
		return root.Link(header.Linkname, header.Name)
	case tar.TypeReg:
		data, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return root.WriteFile(header.Name, data, header.FileInfo().Mode().Perm()|0o644)
	}
	return nil
}
