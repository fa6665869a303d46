package monitor

import (
	"tidemark/internal/kafka"
	"tidemark/internal/store"
)

// Service reports how the installation is doing.
type Service struct {
	db      *store.DB
	clients *kafka.Clients
}

// New returns the service.
func New(db *store.DB, clients *kafka.Clients) *Service {
	return &Service{db: db, clients: clients}
}
