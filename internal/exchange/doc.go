// Package exchange is the worker pool: it moves messages from Kafka to the inbox, and from the inbox to handlers.
//
// # Who holds the truth
//
// PostgreSQL does. Kafka's group protocol only suggests who should read a partition; memory is only a cache.
//
//   - The register says where to read. A member loads it when it is given a partition, after taking a new token.
//   - A storing transaction checks the token and the position it expects, then writes batch and position together.
//   - A lane's cursor says what to process. A processing transaction locks the lane, reads the cursor, applies
//     messages, and moves the cursor. Any process may do this, whoever reads the partition.
//
// # What each failure does
//
//   - A storing transaction fails, or its answer is lost: the member leaves the group, joins again and reloads
//     the register. It never repeats a write, so it need not know whether that one committed.
//   - Kafka refuses an offset, or a topic appears, vanishes or is recreated: the same. Positions are corrected
//     in one place, when they are claimed.
//   - A process freezes: PostgreSQL ends its idle transactions, other workers end the rest once its lease is
//     over, Kafka evicts it, and the next owner's token makes its writes fail.
//   - A processing transaction fails: nothing moved. An outage is waited out. Otherwise the task sifts: it splits
//     rounds under savepoints until one message is to blame, and records that as an exception in the transaction
//     that applies its neighbours. A failure at COMMIT cannot be split so, and makes the next step take fewer messages.
//   - An HTTP request fails: the transaction goes on, and commits the outcomes so far. A request whose
//     transaction is then lost is made again, with the same idempotency key.
//
// # Files
//
//	pool, supervisor   one per process: heartbeat, directory, which runs to join
//	busrun, goal       one per run: its members and, unless it is continuous, when it ends
//	member, session    one per consumer: group membership
//	watch              what polling cannot notice
//	delivery, transport  a poll cut into batches, and their storing transactions
//	processor, task, step  processing threads and their one transaction
//	selection, window, route, round   what a step takes, and how it applies that
//	sift                              how it finds the message at fault
//	holds, repeats, streak            what it holds back, cancels as a repeat, and takes for an outage
//	handover, threads, problems       what the two stages share
package exchange
