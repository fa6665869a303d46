package alert

import (
	"tidemark/internal/secret"
	"tidemark/internal/store"
)

// Service shows alerts, and changes where they go.
type Service struct {
	db      *store.DB
	keyring secret.Keyring
}

// New returns the service.
func New(db *store.DB, keyring secret.Keyring) *Service {
	return &Service{db: db, keyring: keyring}
}
