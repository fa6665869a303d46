package form

import (
	"strings"

	"tidemark/internal/model"
)

// User is the form of a user, of signing in, and of changing one's password. Its passwords are never shown again.
type User struct {
	Head
	Name     string     `schema:"name"`
	Role     model.Role `schema:"role"`
	Revision int64      `schema:"revision"`
	Current  string     `schema:"current"`
	Password string     `schema:"password"`
	Repeated string     `schema:"repeated"`
	// Token is that of the first-administrator link, and Back where to go after signing in.
	Token string `schema:"token"`
	Back  string `schema:"back"`
}

// UserOf fills the form.
func UserOf(u model.User) User {
	return User{Head: Head{ID: int64(u.ID)}, Name: u.Name, Role: u.Role, Revision: u.Revision}
}

// Model returns the user as they were typed.
func (f *User) Model() (model.User, error) {
	user := model.User{ID: model.UserID(f.ID), Name: strings.TrimSpace(f.Name), Role: f.Role, Revision: f.Revision}
	if f.Password != f.Repeated {
		return user, model.RefuseField("repeated", "the two passwords differ")
	}
	return user, nil
}
