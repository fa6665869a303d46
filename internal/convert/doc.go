// Package convert turns changes into rows, by conversion rules. It uses no database: tables are described to it as
// plain data, and its rows are text that package sink writes.
//
// # How a message flows
//
//	model.Message    bytes, as Kafka had them
//	   │ payload.Decoder     by the schema registry, or else by the topic's encoding
//	payload.Message  a key, and a body in UTF-8
//	   │ envelope.Reader     which objects the body carries, and what has happened to each
//	envelope.Change  a put, a delete or a tombstone
//	   │ Batch.Add           which rules take it (changes.go), where each column's value is (fill.go),
//	   │                     and how it is spelt for the column's type (value.go, which leads to a file for each family of types)
//	Row              a put or a delete in one table, with a Cell of text for each column
//	   │ sink.Sink.Write     as few statements as give the result of writing the rows one by one
//	the user's tables
//
// Package handler joins these steps in its rules.go. No step calls an earlier one.
//
// Compile does all that depends only on the rules and the tables, and gives a Plan that threads share. Whatever is
// wrong with a rule set should be refused there, since that is what checks it when it is saved. A Batch belongs to
// one thread. Its cells point into the messages' bodies and its memory is pooled, so a flat JSON message is converted
// without allocating. Keep it so.
//
// A value can be refused twice: here, if it cannot be spelt for its type, and by PostgreSQL, which has the last word
// on lengths, ranges and constraints. Both failures are worded by TargetColumn.Misfit.
//
// # Writing rules for people
//
// Three more parts work on sample messages, and never on a running bus. They are here because they must spell values
// exactly as a Batch does.
//
//	draft*.go      a rule for a table that exists
//	propose*.go    new tables, with their rules
//	mapping*.go    what each column of an unfinished rule would get
//
// # Where a new rule field goes
//
// Add it to model.ObjectRule, ColumnRule or SectionRule, and to the configuration file's form of rules. Then, by what it decides:
//
//	how a body says what has changed     package envelope
//	which objects a rule takes           condition.go; addObject in changes.go
//	where a value comes from             selector.go; fill.go
//	how a value is spelt                 newConverter, converter.check and converter.spell in value.go
//	what the database must work out      a field of TargetColumn, which sink's prepare.go acts on
//	how a row is written                 a field of Target, which package sink reads
//
// Test it in sink's rules_test.go, which takes tables, rules and messages, and checks the rows and each message's outcome.
package convert
