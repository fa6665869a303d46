package reset

import (
	"tidemark/internal/kafka"
	"tidemark/internal/store"
)

// Service previews and applies changes of positions.
type Service struct {
	db      *store.DB
	clients *kafka.Clients
}

// New returns the service.
func New(db *store.DB, clients *kafka.Clients) *Service {
	return &Service{db: db, clients: clients}
}
