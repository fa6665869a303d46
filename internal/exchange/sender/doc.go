// Package sender moves messages from the database to Kafka, exactly once.
//
//	tidemark.send, triggers      seal                 deliver                      confirm
//	-----------------------> queue ----> sealed batch -------> Kafka: messages and ------> receipt
//	                                          |                a marker, in one transaction
//	                                          +--> unsent: failed, and held behind those
//
// # Sealing
//
// One worker owns a producer at a time, and each of its transactions checks its token. It deletes the visible rows with
// the lowest ids from the queue, and stores them as the next batch. A row that is still in the queue is unsent, so no
// cursor can pass a transaction that commits late, and no transaction id has to outlive a restore.
//
// An id is drawn after the application has locked its row. So if two transactions lock the same row, the first has the
// lower id and is visible whenever the second is, and their messages keep that order.
//
// # Delivering
//
// A batch goes to Kafka in one transaction, with a marker in the state topic that names it. Meanwhile the next batch is
// sealed. Kafka's answer is recorded as a receipt.
//
// Kafka aborts a transaction that outlasts its time-out. A batch that was still being answered late in its transaction
// gets twice the time in the next session.
//
// # Recovering
//
// Every error ends the session, and the next one begins in the same way:
//
//  1. Claim the producer in the database.
//  2. Fence earlier writers in Kafka, which ends their transaction.
//  3. Find the state topic's end by writing a record and aborting it, and read the last committed marker before that.
//  4. Check the claim again, and compare the marker with the receipts and the sealed batches.
//
// A marker at the last receipt means that sending goes on, and one at the next batch is that batch's receipt. Anything else
// means that the database or Kafka has gone back in time, and the producer halts until a person resumes it.
//
// A log that loses its end under a running session shows in the offsets that Kafka gives out again. In the state topic that
// ends the session, and recovery then halts. In any other topic it is reported in the journal.
//
// # Refusals
//
// When Kafka refuses a message, the transaction is aborted, and the message is set aside as failed before the batch is
// sent again. Later messages with its key are set aside as held, when their own batch's turn comes. What a batch sent is
// therefore always its messages less those set aside, whenever its marker is found.
//
// A retry releases the failed message and those that it held. Released messages are sealed into a batch of their own,
// ahead of the queue. Until that is done, further messages with their keys are set aside behind them.
//
// With delivery: at_least_once there is no transaction and no marker. A batch that has no receipt is sent again.
package sender
