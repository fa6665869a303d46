// Package secret encrypts the secrets kept in the database, with a key kept outside it.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tidemark/internal/model"
)

// Keyring seals and opens secrets. Every process that shares a database must have the same key, and if the key is lost
// the secrets must be entered again.
type Keyring struct {
	// Key is the key as text, from TIDEMARK_SECRET_KEY. If it is set, File is not used.
	Key string
	// File holds the key otherwise. The first Seal creates it with a random key.
	File string
}

// Seal encrypts a secret with AES-256-GCM.
func (k Keyring) Seal(plain string) ([]byte, error) {
	aead, err := k.cipher()
	if errors.Is(err, fs.ErrNotExist) {
		err = k.createFile()
		if err == nil {
			aead, err = k.cipher()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("keep the secret key (or set TIDEMARK_SECRET_KEY): %w", err)
	}
	return aead.Seal(nil, nil, []byte(plain), nil), nil
}

var errWrongKey = model.Refuse(model.Invalid,
	"this process does not have the key that the secrets were stored with; set TIDEMARK_SECRET_KEY, use the same --data-dir, or enter the secrets again")

// Open decrypts what Seal made. A missing key, another key and damaged bytes all give the same error.
func (k Keyring) Open(sealed []byte) (string, error) {
	aead, err := k.cipher()
	if err != nil {
		return "", errWrongKey
	}
	plain, err := aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return "", errWrongKey
	}
	return string(plain), nil
}

// Reveal returns a copy of the parameters with their secrets decrypted.
func (k Keyring) Reveal(parameters model.Parameters) (model.Parameters, error) {
	revealed := parameters.With(nil)
	for i, parameter := range revealed {
		if parameter.Sealed == nil {
			continue
		}
		plain, err := k.Open(parameter.Sealed)
		if err != nil {
			return nil, err
		}
		revealed[i] = model.Parameter{Key: parameter.Key, Value: plain, Header: parameter.Header}
	}
	return revealed, nil
}

// cipher derives the AES key as the SHA-256 of the key's text, without the white space around it. Stored secrets
// depend on this, so it must not change.
func (k Keyring) cipher() (cipher.AEAD, error) {
	key := k.Key
	if key == "" {
		saved, err := os.ReadFile(k.File)
		if err != nil {
			return nil, err
		}
		key = string(saved)
	}
	digest := sha256.Sum256([]byte(strings.TrimSpace(key)))
	block, err := aes.NewCipher(digest[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// createFile writes a random key to a temporary file and hard-links it into place. A link fails if the file exists, so
// two processes that start together end up with one key, and neither sees half of it.
func (k Keyring) createFile() error {
	if err := os.MkdirAll(filepath.Dir(k.File), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(k.File), "key-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(rand.Text() + rand.Text() + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), k.File); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
