package user

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/sync/semaphore"
	"golang.org/x/text/unicode/norm"

	"tidemark/internal/model"
)

// MinPasswordLength is in characters.
const MinPasswordLength = 10

func checkPassword(password string) error {
	if utf8.RuneCountInString(password) < MinPasswordLength {
		return model.RefuseField("password", "use at least %v characters", MinPasswordLength)
	}
	return nil
}

// cost is how much work argon2id does. Each hash records its own cost, so raising currentCost keeps old hashes valid.
type cost struct {
	memoryKiB, passes uint32
	threads           uint8
}

var currentCost = cost{memoryKiB: 19 * 1024, passes: 2, threads: 1}

const costFormat = "m=%d,t=%d,p=%d"

// hashing lets one password be hashed at a time, so that a flood of sign-ins cannot take the exchange's memory and cores.
var hashing = semaphore.NewWeighted(1)

func (c cost) hash(ctx context.Context, password string, salt []byte) (string, error) {
	if err := hashing.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer hashing.Release(1)
	key := argon2.IDKey([]byte(norm.NFC.String(password)), salt, c.passes, c.memoryKiB, c.threads, 32)
	return fmt.Sprintf("$argon2id$v=%d$"+costFormat+"$%s$%s", argon2.Version, c.memoryKiB, c.passes, c.threads,
		base64.RawStdEncoding.EncodeToString(salt), base64.RawStdEncoding.EncodeToString(key)), nil
}

func hashPassword(ctx context.Context, password string) (string, error) {
	salt := make([]byte, 16)
	rand.Read(salt)
	return currentCost.hash(ctx, password, salt)
}

// matches reports whether the password has the stored hash. For a user who does not exist the hash is empty, and it
// does the same work, so that the time of the answer does not tell which names exist.
func matches(ctx context.Context, password, stored string) (bool, error) {
	used := currentCost
	salt := []byte("no such user")
	if parts := strings.Split(stored, "$"); len(parts) == 6 {
		// A damaged hash simply matches nothing.
		_, _ = fmt.Sscanf(parts[3], costFormat, &used.memoryKiB, &used.passes, &used.threads)
		salt, _ = base64.RawStdEncoding.DecodeString(parts[4])
	}
	computed, err := used.hash(ctx, password, salt)
	if err != nil {
		return false, err
	}
	return subtle.ConstantTimeCompare([]byte(computed), []byte(stored)) == 1, nil
}
