package topic

import (
	"tidemark/internal/kafka"
	"tidemark/internal/store"
)

// Service reads and administers Kafka's topics and groups.
type Service struct {
	db      *store.DB
	clients *kafka.Clients
}

// New returns the service.
func New(db *store.DB, clients *kafka.Clients) *Service {
	return &Service{db: db, clients: clients}
}
