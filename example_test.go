package tidemark_test

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"tidemark"
)

// This is a whole program. Build it, and use it in place of the tidemark command.
func Example() {
	tidemark.Handle("billing", "take_payment", func(ctx context.Context, tx pgx.Tx, m tidemark.Message) error {
		var payment struct {
			Amount json.Number `json:"amount"`
			Test   bool        `json:"test"`
		}
		if err := json.Unmarshal(m.Body, &payment); err != nil {
			return err
		}
		if payment.Test {
			return tidemark.Cancel("A test payment")
		}
		_, err := tx.Exec(ctx, `insert into billing.payments (id, amount) values ($1, $2)`, string(m.Key), payment.Amount.String())
		return err
	})
	tidemark.Main()
}
