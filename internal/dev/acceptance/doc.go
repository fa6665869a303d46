// Package acceptance tests the whole application through its commands, its pages and its database.
// All tests that need Apache Kafka are here, so that one test run starts one broker.
package acceptance
