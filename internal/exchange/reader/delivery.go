package reader

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/exchange/stage"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// delivery is what one poll brought for one partition, cut into advances. Each advance is a move of the position
// with the batch of messages that it passes, and is stored whole or not at all.
type delivery struct {
	partition *ownedPartition
	advances  []store.Advance
}

// add appends records to the delivery. Transaction markers and gaps move the position and store nothing.
func (d *delivery) add(records []*kgo.Record, batchSize int) {
	end := d.partition.end
	for i, record := range records {
		reached := d.reached().Offset
		switch {
		case record.Offset < reached || reached >= end:
			continue
		case record.Offset >= end:
			// The gap may span an election, so the epoch of the last record says nothing about its end.
			d.lastAdvance().To.Offset = end
			d.lastAdvance().To.Epoch = model.NoEpoch
			continue
		case !record.Attrs.IsControl():
			d.addMessage(kafka.MessageOf(record), batchSize, len(records)-i)
		}
		advance := d.lastAdvance()
		advance.To.Offset = record.Offset + 1
		advance.To.Epoch = record.LeaderEpoch
	}
}

// addMessage appends to the last batch, or to a new one if that is full. At most remaining messages are still to come.
func (d *delivery) addMessage(message model.Message, batchSize, remaining int) {
	size := message.Size()
	advance := d.lastAdvance()
	if b := advance.Batch; b != nil && (len(b.Messages) >= batchSize || b.Bytes+size > stage.MaxBatchBytes) {
		advance = d.newAdvance()
	}
	if advance.Batch == nil {
		room := min(remaining, batchSize, stage.MaxBatchBytes/size+1)
		advance.Batch = &model.Batch{Partition: d.partition.ID, Consumer: d.partition.Consumer, Messages: make([]model.Message, 0, room)}
	}
	advance.Batch.Messages = append(advance.Batch.Messages, message)
	advance.Batch.Bytes += size
}

// nextBytes is the size of the batch that will be stored next.
func (d *delivery) nextBytes() int {
	if next := d.advances[0].Batch; next != nil {
		return next.Bytes
	}
	return 0
}

// reached is where the position will be once the whole delivery is stored.
func (d *delivery) reached() model.Position {
	if len(d.advances) == 0 {
		return d.partition.position
	}
	return d.advances[len(d.advances)-1].To
}

// lastAdvance returns the advance that is being filled.
func (d *delivery) lastAdvance() *store.Advance {
	if len(d.advances) == 0 {
		return d.newAdvance()
	}
	return &d.advances[len(d.advances)-1]
}

func (d *delivery) newAdvance() *store.Advance {
	at := d.reached()
	d.advances = append(d.advances, store.Advance{Claim: d.partition.Claim, From: at.Offset, To: at})
	return &d.advances[len(d.advances)-1]
}
