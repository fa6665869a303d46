// Package user keeps the console's users, and signs them in.
package user

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// SessionLifetime counts from sign-in.
const SessionLifetime = 7 * model.Day

const attemptWindow = 15 * time.Minute

func digest(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}

// limit is how many wrong passwords a subject may try in attemptWindow.
type limit struct {
	subject []byte
	most    int
}

// limitsFor begins with the tightest, so that one guesser is stopped before they can lock the user out elsewhere.
func limitsFor(name, address string) []limit {
	name = strings.ToLower(name)
	return []limit{{digest("both\x00" + name + "\x00" + address), 5}, {digest("address\x00" + address), 100}, {digest("name\x00" + name), 50}}
}

// Verify checks a user's password, within the limits on guessing.
func Verify(ctx context.Context, db *store.DB, name, password, address string) (model.User, error) {
	name = model.Storable(strings.TrimSpace(name))
	account, exists, err := store.FindAccount(ctx, db, name)
	if err != nil {
		return model.User{}, err
	}
	// Attempts are counted first, so that guesses sent together cannot all pass the limit.
	limits := limitsFor(name, address)
	for _, l := range limits {
		count, err := store.CountAttempt(ctx, db, l.subject, attemptWindow)
		// A name that belongs to nobody may be a password typed in the wrong field.
		if err == nil && count == l.most+1 && exists {
			err = store.Journal(ctx, db, model.Event{
				Level: model.LevelWarning, Kind: model.EventAccess,
				Phrase: model.Say("Too many wrong passwords for %v; the last came from %v", account.Name, address),
			})
		}
		if err == nil && count > l.most {
			err = model.Refuse(model.Throttled, "too many wrong passwords; try again in %v minutes", attemptWindow.Minutes())
		}
		if err != nil {
			return model.User{}, err
		}
	}
	right, err := matches(ctx, password, account.PasswordHash)
	if err == nil && !right {
		err = model.Refuse(model.Invalid, "the name or the password is wrong")
	}
	for i := 0; err == nil && i < len(limits); i++ {
		err = store.ForgiveAttempt(ctx, db, limits[i].subject)
	}
	if err != nil {
		return model.User{}, err
	}
	return account.User, nil
}

// SignIn verifies a password, and returns the token of a new session.
func SignIn(ctx context.Context, db *store.DB, name, password, address string) (string, error) {
	user, err := Verify(ctx, db, name, password, address)
	if err != nil {
		return "", err
	}
	token := rand.Text()
	return token, store.AddSession(ctx, db, digest(token), user.ID, SessionLifetime)
}

// Identify returns whose session a token is, and reports whether it is anyone's.
func Identify(ctx context.Context, db *store.DB, token string) (model.User, bool, error) {
	if token == "" {
		return model.User{}, false, nil
	}
	return store.SessionUser(ctx, db, digest(token))
}

// SignOut ends a session.
func SignOut(ctx context.Context, db *store.DB, token string) error {
	return store.DeleteSession(ctx, db, digest(token))
}
