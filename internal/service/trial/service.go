package trial

import (
	"tidemark/internal/kafka"
	"tidemark/internal/secret"
	"tidemark/internal/store"
)

// Service tries rules and handlers on one message.
type Service struct {
	db      *store.DB
	clients *kafka.Clients
	keyring secret.Keyring
}

// New returns the service.
func New(db *store.DB, clients *kafka.Clients, keyring secret.Keyring) *Service {
	return &Service{db: db, clients: clients, keyring: keyring}
}
