package secret

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"

	"tidemark/internal/model"
)

func seal(t *testing.T, keyring Keyring, plain string) []byte {
	t.Helper()
	sealed, err := keyring.Seal(plain)
	if err != nil {
		t.Fatal(err)
	}
	return sealed
}

func TestASealedSecretOpensAsItWas(t *testing.T) {
	keyring := Keyring{Key: "the key"}
	for _, plain := range []string{"", "s3cret-password", "пароль\n\x00\xff"} {
		if got, err := keyring.Open(seal(t, keyring, plain)); err != nil || got != plain {
			t.Errorf("got %q, %v; want %q", got, err, plain)
		}
	}
}

func TestSealedBytesShowNeitherTheSecretNorThatTwoAreEqual(t *testing.T) {
	const plain = "s3cret-password"
	keyring := Keyring{Key: "the key"}
	first := seal(t, keyring, plain)
	second := seal(t, keyring, plain)
	if bytes.Contains(first, []byte(plain)) || bytes.Equal(first, second) {
		t.Errorf("sealed as %x and %x", first, second)
	}
}

func TestASecretOpensOnlyWholeAndWithItsKey(t *testing.T) {
	keyring := Keyring{Key: "the key"}
	sealed := seal(t, keyring, "s3cret")
	altered := bytes.Clone(sealed)
	altered[len(altered)/2] ^= 1
	missing := filepath.Join(t.TempDir(), "key")
	for name, c := range map[string]struct {
		keyring Keyring
		sealed  []byte
	}{
		"another key":   {Keyring{Key: "another key"}, sealed},
		"no key file":   {Keyring{File: missing}, sealed},
		"altered bytes": {keyring, altered},
		"too few bytes": {keyring, sealed[:5]},
	} {
		got, err := c.keyring.Open(c.sealed)
		if got != "" || err == nil || !strings.Contains(err.Error(), "set TIDEMARK_SECRET_KEY") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if _, err := os.Stat(missing); err == nil {
		t.Error("opening created a key file")
	}
}

func TestTheFirstSealCreatesAPrivateKeyFileWhoseTextIsTheKey(t *testing.T) {
	file := filepath.Join(t.TempDir(), "data", "key")
	sealed := seal(t, Keyring{File: file}, "s3cret")
	info, err := os.Stat(file)
	if err != nil {
		t.Fatal(err)
	}
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the key file has mode %v", info.Mode())
	}
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	elsewhere := Keyring{Key: strings.TrimSpace(string(text))}
	if got, err := elsewhere.Open(sealed); got != "s3cret" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestKeyringsThatStartTogetherAgreeOnOneKey(t *testing.T) {
	dir := t.TempDir()
	keyring := Keyring{File: filepath.Join(dir, "key")}
	sealed := make([][]byte, 8)
	var sealing sync.WaitGroup
	for i := range sealed {
		sealing.Go(func() {
			var err error
			if sealed[i], err = keyring.Seal("s3cret"); err != nil {
				t.Error(err)
			}
		})
	}
	sealing.Wait()
	for _, one := range sealed {
		if got, err := keyring.Open(one); got != "s3cret" {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if left, err := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("want only the key file; got %v, %v", left, err)
	}
}

func TestRevealDecryptsACopy(t *testing.T) {
	keyring := Keyring{Key: "the key"}
	stored := model.Parameters{{Key: "Authorization", Sealed: seal(t, keyring, "s3cret"), Header: true}, {Key: "client.id", Value: "erp"}}
	want := model.Parameters{{Key: "Authorization", Value: "s3cret", Header: true}, {Key: "client.id", Value: "erp"}}
	if got, err := keyring.Reveal(stored); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if stored[0].Value != "" || stored[0].Sealed == nil {
		t.Errorf("the stored parameter became %v", stored[0])
	}
	if got, err := (Keyring{Key: "another key"}).Reveal(stored); err == nil {
		t.Errorf("another key revealed %v", got)
	}
}
