// Package store is Tidemark's own schema in PostgreSQL, with a file for each table. It knows nothing of the users'
// tables. Functions take a [Querier] or a transaction, so that their callers decide what commits together.
//
// It also has the plumbing that the writers of the users' tables share: the pools (db.go), [Pipeline], binary arrays
// (array.go), and the judging of PostgreSQL's errors (errors.go).
//
// # The order of locks
//
// Workers take locks in this order:
//
//   - To join or leave a run: the bus's row ([LockBus]), memberships of the run, rows of partitions.
//   - To claim: the worker's membership ([HoldMembership]), the consumer's row ([LockSubscription]), rows of partitions.
//   - To store: rows of partitions, which are the fence ([Store]), then the table of batches.
//   - To process: lanes ([LockLanes]), the application's rows, exceptions and hashes. Processing never waits for a
//     lane; it skips one that is locked.
//   - To send: the producer's row ([HoldClaim]), the queue, the application's tables.
//
// What people do fits around that:
//
//   - An edit of the directory locks the settings row first ([BeginDirectoryEdit]), so edits take turns.
//   - A change of the secret key locks the settings row, and then that of the alerts' settings ([LockSecrets]).
//   - A reset holds the bus's row and requires the bus to be stopped, so no worker competes with it.
//   - An edit of the inbox locks lanes, by partition and number, before it touches exceptions ([HoldLanes]).
//   - An edit of the outbox locks the producer's row first ([LockProducer]).
//   - Retention holds an advisory lock of its own ([TryLockSegments]), and gives way to anything after 200 ms.
//
// Apart from a migration, no transaction waits more than five seconds for a lock.
package store
