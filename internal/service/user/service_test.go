package user_test

import (
	"errors"
	"testing"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/service/user"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const password = "the right one"

var admin = model.Actor{Name: "root", Role: model.RoleAdmin}

func newService(t *testing.T) *user.Service {
	t.Helper()
	t.Parallel()
	return user.New(testenv.NewStore(t))
}

func add(t *testing.T, s *user.Service, name string, role model.Role) model.User {
	t.Helper()
	testenv.Require(t, s.Save(t.Context(), admin, model.User{Name: name, Role: role}, password))
	added, _, err := s.Find(t.Context(), admin, name)
	testenv.Require(t, err)
	return added
}

func signInAsVera(t *testing.T, s *user.Service, password string) string {
	t.Helper()
	token, err := s.SignIn(t.Context(), user.Credentials{Name: "vera", Password: password})
	testenv.Require(t, err)
	return token
}

func isSignedIn(t *testing.T, s *user.Service, token string) bool {
	t.Helper()
	_, found, err := s.Identify(t.Context(), token)
	testenv.Require(t, err)
	return found
}

func requireRefusal(t *testing.T, err error, code model.ErrorCode) {
	t.Helper()
	if refusal, ok := errors.AsType[*model.Error](err); !ok || refusal.Code != code {
		t.Fatalf("got %v, want a refusal with code %v", err, code)
	}
}

func TestWrongPasswordsFromOneAddressDoNotLockAUserOutElsewhere(t *testing.T) {
	s := newService(t)
	add(t, s, "Vera", model.RoleViewer)
	// This is more than the name's own limit allows.
	for attempt := range 55 {
		_, err := s.SignIn(t.Context(), user.Credentials{Name: "vera", Password: "a wrong one", Address: "192.0.2.1"})
		if attempt < 5 {
			requireRefusal(t, err, model.Invalid)
		} else {
			requireRefusal(t, err, model.Throttled)
		}
	}
	_, err := s.SignIn(t.Context(), user.Credentials{Name: " VERA ", Password: password, Address: "192.0.2.2"})
	testenv.Require(t, err)
}

func TestChangingOnesPasswordNeedsTheCurrentOneAndEndsOtherSessions(t *testing.T) {
	s := newService(t)
	vera := add(t, s, "vera", model.RoleViewer).Actor()
	elsewhere := signInAsVera(t, s, password)

	for _, change := range []user.PasswordChange{{Current: "a wrong one", New: "long enough now"}, {Current: password}, {Current: password, New: "short"}} {
		_, err := s.ChangePassword(t.Context(), vera, change)
		requireRefusal(t, err, model.Invalid)
	}
	_, err := s.ChangePassword(t.Context(), vera, user.PasswordChange{Current: password, New: "long enough now", DryRun: true})
	testenv.Require(t, err)
	if !isSignedIn(t, s, elsewhere) {
		t.Fatal("a refusal or a dry run ended a session")
	}

	token, err := s.ChangePassword(t.Context(), vera, user.PasswordChange{Current: password, New: "новый пароль"})
	testenv.Require(t, err)
	if isSignedIn(t, s, elsewhere) || !isSignedIn(t, s, token) {
		t.Error("the new session should be the only one")
	}
	// Some keyboards type й as two characters.
	signInAsVera(t, s, "новыи\u0306 пароль")
}

func TestAnEditWithoutAPasswordKeepsItAndTheSessions(t *testing.T) {
	s := newService(t)
	vera := add(t, s, "vera", model.RoleViewer)
	token := signInAsVera(t, s, password)

	promoted := vera
	promoted.Role = model.RoleOperator
	requireRefusal(t, s.Save(t.Context(), promoted.Actor(), promoted, ""), model.Forbidden)
	testenv.Require(t, s.Save(t.Context(), admin, promoted, ""))
	identified, _, err := s.Identify(t.Context(), token)
	if err != nil || identified.Role != model.RoleOperator {
		t.Errorf("the session is that of %+v, %v", identified, err)
	}
	signInAsVera(t, s, password)
	// The first edit has raised the revision.
	requireRefusal(t, s.Save(t.Context(), admin, vera, ""), model.Conflict)
}

func TestOneAdministratorAlwaysRemains(t *testing.T) {
	s := newService(t)
	first := add(t, s, "first", model.RoleAdmin)
	second := add(t, s, "second", model.RoleAdmin)
	testenv.Require(t, s.Delete(t.Context(), admin, second.ID))
	requireRefusal(t, s.Delete(t.Context(), admin, second.ID), model.NotFound)

	requireRefusal(t, s.Delete(t.Context(), admin, first.ID), model.Conflict)
	first.Role = model.RoleOperator
	requireRefusal(t, s.Save(t.Context(), admin, first, ""), model.Conflict)
}

func TestASetupTokenCreatesOneAdministratorAndIsNoSession(t *testing.T) {
	s := newService(t)
	token, err := s.NewSetupToken(t.Context(), admin)
	testenv.Require(t, err)
	if isSignedIn(t, s, token) {
		t.Error("the setup token passes for a session")
	}

	results := make(chan error)
	for _, name := range []string{"first", "second"} {
		go func() { results <- s.CreateFirstAdmin(t.Context(), token, name, password) }()
	}
	requireRefusal(t, errors.Join(<-results, <-results), model.Forbidden)
	if users, err := s.List(t.Context(), admin); err != nil || len(users) != 1 || users[0].Role != model.RoleAdmin {
		t.Errorf("the users are %+v, %v", users, err)
	}
	if another, err := s.NewSetupToken(t.Context(), admin); err != nil || another != "" {
		t.Errorf("there is another token: %q, %v", another, err)
	}
}
