// Package reader moves messages from Kafka to the inbox.
//
// A [Reader] serves one run of one bus. For each consumer of the bus it keeps a member in the Kafka group. A member
// lives through one session after another, and each session has a Kafka client of its own:
//
//	join the group -> claim partitions -> poll -> cut into batches -> store -> hand over
//	      ^                                                             |
//	      +------------- anything in doubt ends the session <-----------+
//
// # Fencing
//
// Kafka's group protocol only suggests who should read a partition. A process that was frozen may wake up and
// believe that it still owns one, so the right to write is decided in PostgreSQL:
//
//  1. To claim a partition, a member writes a new random token into its row of tidemark.partitions. That waits for
//     any transaction of the earlier owner, and makes the earlier token worthless.
//  2. Only then does it read the position from the register, and check it against Kafka's log. This is the one
//     place where positions are corrected; see package position.
//  3. Each storing transaction locks that row and checks both the token and the position that it expects to move.
//     It then writes the batch and the new position together. If either check fails it gets [store.ErrFenced].
//
// For example:
//
//	worker A                        PostgreSQL                      worker B
//	claims, gets token a    ->      token a, position 100
//	fetches 100..149, freezes
//	                                token b, position 100   <-      claims, gets token b
//	                                token b, position 150   <-      stores 100..149
//	wakes, stores with a    ->      refused
//
// # What each failure does
//
// A storing transaction that fails, or whose answer is lost, ends the session. The member joins again and reloads
// the register. It never repeats a write, so it does not need to know whether that one committed.
//
// The same happens when Kafka refuses an offset, and when a topic appears, vanishes or is recreated.
//
// # Bounded runs
//
// A scheduled run, or a single one, reads only up to the offsets that it first saw. [EndOffsets] keeps those.
package reader
