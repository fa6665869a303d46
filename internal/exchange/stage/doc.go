// Package stage has what the stages of the exchange share, so that none of them needs to know another:
//
//   - [Lifetime] tells a stage when to begin nothing new, and when to drop what it has in hand.
//   - [Threads] bounds how many transactions a dispatcher runs at once.
//   - [Handover] passes stored batches from the reader to the processor in memory.
//   - [Problems] collects why consumers wait, for the console and the journal.
//   - [Activity] remembers when a run last made progress.
package stage
