package sink

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert"
	"tidemark/internal/store"
)

// Values are spelt by package convert so that the server's settings cannot change them. This file has the three
// exceptions: no text means null in an array under every array_nulls, no fragment of XML passes every xmloption,
// and no sum with a fraction is read alike under every lc_monetary.

// pinSettings gives the first two their default values until the transaction ends.
const pinSettings = `set_config('array_nulls', 'on', true) nulls, set_config('xmloption', 'content', true) fragments`

// settings is what a sink's values need of the server.
type settings struct {
	mustPin bool
	// moneyLocales has the lc_monetary that each money type was described under. It cannot be pinned, since it
	// also says how many decimal places the stored sums have.
	moneyLocales []string
}

func settingsFor(targets []*convert.Target) settings {
	var s settings
	for _, t := range targets {
		for _, c := range t.Columns {
			s.add(&c.Base)
		}
	}
	return s
}

func (s *settings) add(t *convert.Type) {
	if t == nil {
		return
	}
	s.mustPin = s.mustPin || t.Element != nil || t.Name == "xml"
	if t.Money.Locale != "" {
		s.moneyLocales = append(s.moneyLocales, t.Money.Locale)
	}
	s.add(t.Element)
	s.add(t.Bound)
	s.add(t.Range)
	for _, field := range t.Fields {
		s.add(&field.Base)
	}
}

// queuePin must come before any statement that reads the values.
func (s *settings) queuePin(statements *store.Pipeline) {
	if s.mustPin {
		statements.Queue(`select from `+pinSettings, nil)
	}
}

// queueUnaltered clears unaltered if the session writes money in another way than the values were spelt for.
func (s *settings) queueUnaltered(batch *pgx.Batch, unaltered *bool) {
	if s.moneyLocales == nil {
		return
	}
	batch.Queue(`select current_setting('lc_monetary') = all ($1)`, s.moneyLocales).QueryRow(func(row pgx.Row) error {
		var same bool
		err := row.Scan(&same)
		*unaltered = *unaltered && same
		return err
	})
}

func loadMoneyFormat(ctx context.Context, q store.Querier) (convert.MoneyFormat, error) {
	var format convert.MoneyFormat
	err := q.QueryRow(ctx, `
		select current_setting('lc_monetary'), scale(1::money::numeric), coalesce(substring(0.5::money::text from '0(\D+)5'), '.')`).
		Scan(&format.Locale, &format.Places, &format.Point)
	return format, err
}
