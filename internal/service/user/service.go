// Package user keeps the console's users, and signs them in.
//
// Signing in and creating the first administrator happen before there is an actor, so those methods take none.
// A password or a token is what admits their caller.
package user

import (
	"tidemark/internal/store"
)

// Service signs people in, and manages their accounts.
type Service struct {
	db *store.DB
}

// New returns the service.
func New(db *store.DB) *Service {
	return &Service{db: db}
}
