// Package bus is what people do with a bus: start it, stop it, run it once, and look at it.
package bus

import (
	"tidemark/internal/kafka"
	"tidemark/internal/store"
)

// Service starts and stops buses, and describes them.
type Service struct {
	db      *store.DB
	clients *kafka.Clients
}

// New returns the service.
func New(db *store.DB, clients *kafka.Clients) *Service {
	return &Service{db: db, clients: clients}
}
