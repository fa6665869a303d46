package directory

import (
	"context"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/store"
)

// Service reads and edits the directory and the settings.
type Service struct {
	db      *store.DB
	clients *kafka.Clients
	keyring secret.Keyring
}

// New returns the service.
func New(db *store.DB, clients *kafka.Clients, keyring secret.Keyring) *Service {
	return &Service{db: db, clients: clients, keyring: keyring}
}

// Load reads the whole directory, with its secrets still sealed. Any role may call it.
func (s *Service) Load(ctx context.Context, actor model.Actor) (*model.Directory, error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return nil, err
	}
	return s.db.Directory(ctx)
}
