package processor

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

func TestAProcessorThatHasNotSeenAChangeOfOrderHoldsNothingByTheOldOne(t *testing.T) {
	r := newRig(t, model.OrderStrict, appendingHandler)
	r.store("a=bad b=1")
	r.awaitStatuses("failed held")
	testenv.Require(t, r.DB.Tx(t.Context(), func(tx pgx.Tx) error {
		if _, err := tx.Exec(t.Context(), `update tidemark.consumers set message_order = 'partition'`); err != nil {
			return err
		}
		return store.ReleaseTopic(t.Context(), tx, r.Bus, "t")
	}))

	r.processor.Wake(model.InboxPartition{ID: 1, TopicPartition: model.TopicPartition{Topic: "t"}}, r.Consumer)
	testenv.Eventually(t, func() error {
		if r.processor.Busy() {
			return fmt.Errorf("the processor is busy with %s", r.Statuses(t))
		}
		return nil
	})
	if got := r.Statuses(t); got != "failed new" {
		t.Errorf("the statuses are %q", got)
	}
}
