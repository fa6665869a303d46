package user

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Editor edits users in one person's name.
type Editor struct {
	DB     *store.DB
	Author string
}

func isAdmin(u model.User) bool { return u.Role == model.RoleAdmin }

// Save creates a user, or edits one whose Revision is current. For an existing user, an empty password keeps
// the old one, and a new one ends their sessions.
func (e Editor) Save(ctx context.Context, user model.User, password string) error {
	return e.save(ctx, user, password, func(pgx.Tx) error { return nil })
}

func (e Editor) save(ctx context.Context, user model.User, password string, allow func(pgx.Tx) error) error {
	account, err := store.Account{User: user}, user.Validate()
	if password != "" || user.ID == 0 {
		if err = model.All(err, checkPassword(password)); err == nil {
			account.PasswordHash, err = hashPassword(ctx, password)
		}
	}
	if err != nil {
		return err
	}
	return e.DB.Tx(ctx, func(tx pgx.Tx) error {
		old, others, err := lockUser(ctx, tx, user.ID)
		switch {
		case err != nil:
			return err
		case old.Revision != user.Revision:
			return model.ErrEditedMeanwhile
		case slices.ContainsFunc(others, func(u model.User) bool { return strings.EqualFold(u.Name, user.Name) }):
			return model.InField("name", model.Refuse(model.Conflict, "there is already a user named %v", user.Name))
		case isAdmin(old) && !isAdmin(user) && !slices.ContainsFunc(others, isAdmin):
			return model.InField("role", errLastAdmin)
		}
		if err := allow(tx); err != nil {
			return err
		}
		if user.ID != 0 && password != "" {
			if err := store.DeleteSessions(ctx, tx, user.ID); err != nil {
				return err
			}
		}
		if err := store.SaveAccount(ctx, tx, account); err != nil {
			return err
		}
		return e.journal(ctx, tx, old, user, password != "")
	})
}

var errLastAdmin = model.Refuse(model.Conflict, "this is the only administrator; make another one first")

// lockUser returns a user, who is zero for a new one, and everyone else.
func lockUser(ctx context.Context, tx pgx.Tx, id model.UserID) (user model.User, others []model.User, err error) {
	users, err := store.LockUsers(ctx, tx)
	if i := slices.IndexFunc(users, func(u model.User) bool { return u.ID == id }); i >= 0 {
		user, users = users[i], slices.Delete(slices.Clone(users), i, i+1)
	} else if err == nil && id != 0 {
		err = model.ErrDeletedMeanwhile
	}
	return user, users, err
}

// Delete removes a user, unless they are the only administrator.
func (e Editor) Delete(ctx context.Context, id model.UserID) error {
	return e.DB.Tx(ctx, func(tx pgx.Tx) error {
		old, others, err := lockUser(ctx, tx, id)
		if err != nil {
			return err
		} else if isAdmin(old) && !slices.ContainsFunc(others, isAdmin) {
			return errLastAdmin
		}
		if err := store.DeleteUser(ctx, tx, id); err != nil {
			return err
		}
		return e.journal(ctx, tx, old, model.User{}, false)
	})
}

func (e Editor) journal(ctx context.Context, tx pgx.Tx, before, after model.User, newPassword bool) error {
	event := model.Event{Level: model.LevelInfo, Kind: model.EventAccess, Author: e.Author, Phrase: model.Say("Changed: %v", after.Title())}
	if before.Name == "" {
		event.Phrase = model.Say("Created: %v", after.Title())
	} else if after.Name == "" {
		event.Phrase = model.Say("Deleted: %v", before.Title())
	}
	event.Details.Fields = slices.DeleteFunc([]model.FieldChange{
		{Field: "name", Before: before.Name, After: after.Name}, {Field: "role", Before: string(before.Role), After: string(after.Role)},
	}, func(c model.FieldChange) bool { return c.Before == c.After })
	if newPassword {
		event.Details.Fields = append(event.Details.Fields, model.FieldChange{Field: "password", After: model.Mask})
	}
	return store.Journal(ctx, tx, event)
}

// HasAdmin reports whether the first administrator has been created.
func HasAdmin(ctx context.Context, db *store.DB) (bool, error) {
	users, err := store.ListUsers(ctx, db)
	return slices.ContainsFunc(users, isAdmin), err
}

// NewSetupToken returns a token that creates the first administrator, or nothing if there is one.
func NewSetupToken(ctx context.Context, db *store.DB) (string, error) {
	if exists, err := HasAdmin(ctx, db); exists || err != nil {
		return "", err
	}
	token := rand.Text()
	return token, store.AddSession(ctx, db, digest(token), 0, model.Day)
}

// CheckSetupToken refuses a token that is wrong, old or used.
func CheckSetupToken(ctx context.Context, q store.Querier, token string) error {
	valid, err := store.IsSetupToken(ctx, q, digest(token))
	if err == nil && !valid {
		return model.Refuse(model.Forbidden, "this link has been used or has expired; sign in, or restart tidemark serve for a new one")
	}
	return err
}

// CreateFirstAdmin uses a setup token up.
func CreateFirstAdmin(ctx context.Context, db *store.DB, token, name, password string) error {
	if err := CheckSetupToken(ctx, db, token); err != nil {
		return err
	}
	return Editor{db, name}.save(ctx, model.User{Name: name, Role: model.RoleAdmin}, password, func(tx pgx.Tx) error {
		if err := CheckSetupToken(ctx, tx, token); err != nil {
			return err
		}
		return store.DeleteSessions(ctx, tx, 0)
	})
}
