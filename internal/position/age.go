package position

import (
	"context"
	"time"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// AskAges adds each row's time lag, after Ask. A partition with nothing unread has none, however old its last record is.
func (t *Table) AskAges(ctx context.Context, clients *kafka.Clients, directory *model.Directory, bus *model.Bus) {
	client, err := clients.ForBus(directory, bus)
	if err != nil {
		return
	}
	unread := map[model.TopicPartition]int64{}
	for i := range t.Rows {
		row := &t.Rows[i]
		if next, known := row.NextOffset(); known && *row.Lag > 0 {
			unread[row.TopicPartition] = next
		} else if known {
			row.TimeLag = new(time.Duration(0))
		}
	}
	times := client.RecordTimes(ctx, t.TopicOffsets, unread)
	for i := range t.Rows {
		switch at, found := times[t.Rows[i].TopicPartition]; {
		case found && at.IsZero():
			t.Rows[i].TimeLag = new(time.Duration(0))
		case found && at.UnixMilli() >= 0: // A record may have no timestamp.
			t.Rows[i].TimeLag = new(max(time.Since(at), 0))
		}
	}
}

// TimeLag is the greatest of the rows' time lags. It is nil rather than zero if some row's is unknown.
func (t *Table) TimeLag() *time.Duration {
	greatest, unknown := time.Duration(0), len(t.Rows) == 0
	for _, row := range t.Rows {
		if row.TimeLag == nil {
			unknown = true
		} else {
			greatest = max(greatest, *row.TimeLag)
		}
	}
	if unknown && greatest == 0 {
		return nil
	}
	return &greatest
}
