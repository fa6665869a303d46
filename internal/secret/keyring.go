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

// Keyring seals and opens secrets with Key, or else with the key in File, which the first Seal creates.
type Keyring struct {
	Key  string
	File string
}

// Seal encrypts a secret with AES-256-GCM.
func (k Keyring) Seal(plain string) ([]byte, error) {
	aead, err := k.cipher()
	if errors.Is(err, fs.ErrNotExist) {
		if err = k.createFile(); err == nil {
			aead, err = k.cipher()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("keep the secret key (or set TIDEMARK_SECRET_KEY): %w", err)
	}
	return aead.Seal(nil, nil, []byte(plain), nil), nil
}

// Open decrypts what Seal made.
func (k Keyring) Open(sealed []byte) (string, error) {
	aead, err := k.cipher()
	if err == nil {
		var plain []byte
		if plain, err = aead.Open(nil, nil, sealed, nil); err == nil {
			return string(plain), nil
		}
	}
	return "", model.Refuse(model.Invalid,
		"this process does not have the key that the secrets were stored with; set TIDEMARK_SECRET_KEY, use the same --data-dir, or enter the secrets again")
}

// Reveal returns the parameters with their secrets decrypted.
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

// createFile links a finished file into place, so that two processes starting together agree on one key.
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
