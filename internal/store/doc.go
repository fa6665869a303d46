// Package store is Tidemark's own schema in PostgreSQL, with a file for each table. It knows nothing of the users'
// tables. Functions take a [Querier] or a transaction, so that their callers decide what commits together.
//
// # The order of locks
//
// A transaction that takes several of these takes them in this order, so that two cannot wait for each other:
//
//  1. The settings row, which editors of the directory lock ([BeginDirectoryEdit]).
//  2. A bus's row ([LockBus]).
//  3. A worker's membership of a run ([HoldMembership]), then a consumer's row ([LockSubscription], [RevokeClaims]).
//  4. Rows of partitions, which are the fence ([ClaimPartition], [Store]).
//  5. Lanes, by partition and number ([LockLanes], and every edit of the inbox).
//  6. Exceptions and hashes.
//
// Processing never waits for a lane: it skips one that is locked. No transaction waits more than five seconds for any lock.
package store
