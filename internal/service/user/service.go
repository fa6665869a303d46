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
