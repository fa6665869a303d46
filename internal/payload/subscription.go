package payload

import "tidemark/internal/model"

// EncodingOf is the encoding in which to show people a consumer's messages from a topic. It is UTF-8 if the consumer
// is nil or does not have the topic, since a message is still worth showing when its consumer has gone.
func EncodingOf(consumer *model.Consumer, topic string) Encoding {
	if consumer == nil || consumer.Subscription(topic) == nil {
		return UTF8()
	}
	encoding, err := LookupEncoding(consumer.Subscription(topic).Encoding)
	if err != nil {
		return UTF8()
	}
	return encoding
}
