// Package sink is all that touches the user's tables on the way in. It describes them to package convert, writes the
// rows that convert makes, and says which value PostgreSQL refused. From convert it takes only a Plan's Targets and a
// Batch's rows and cells.
//
// Whatever path a batch takes, the result must be that of applying its messages one by one, or else an error. An error
// is always safe, because the caller then rolls back and tries fewer messages.
//
//	describing tables            sink.go, catalog.go, catalog_types.go; grow.go creates and widens them
//	reading before writing       prepare.go, which leads to compute.go, stored.go and key_change.go
//	the plain path               write.go, with sql.go, keys.go, sections.go and settings.go
//	the fast paths               fold.go, supersede.go, patch.go, strategy.go, copy.go and binary.go
//	what forbids those           observers.go
//	finding a bad message        screen.go, explain.go
//	for people who edit rules    draft.go, ddl.go, mapping.go, effects.go, addressed.go
package sink
