// Package model holds Tidemark's types and their rules. It imports nothing else of Tidemark's.
//
// These are the places to begin:
//
//   - [Directory] is everything that people configure, and [Directory.Validate] has the rules that need no server.
//   - [Message], [Batch] and [Position] are what reading stores. [Outgoing] is a message on its way to Kafka.
//   - [Phrase] is text that can be stored now and translated later. [Error] is a refusal that is fit to show, and
//     [Reason] says why a message was not processed.
//   - [Actor] is whoever calls a service.
package model
