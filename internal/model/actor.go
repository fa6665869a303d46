package model

// Actor is whoever asks a service to do something: a signed-in user, or someone at the command line.
type Actor struct {
	// Name is what the journal records as the author of a change.
	Name string
	Role Role
}

// Require refuses an actor whose role is weaker than the one given. The zero Actor is always refused.
func (a Actor) Require(role Role) error {
	if !a.Role.Includes(role) {
		return Refuse(Forbidden, "your role (%v) does not allow this; ask an administrator", a.Role.Phrase())
	}
	return nil
}

// Actor returns the user as the services see them.
func (u User) Actor() Actor { return Actor{Name: u.Name, Role: u.Role} }
