package registry

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
	"time"

	"tidemark/internal/model"
)

// A few bytes of Avro or Protobuf can stand for a great many values, so the size of a message does not bound the memory
// that decoding it takes. The decoders estimate that memory as they go, and stop at maxDecodedBytes.
const (
	maxDecodedBytes = 512 << 20
	// These are roughly what Go takes for one value in a list, one field of a record, and a record itself.
	valueBytes  = 32
	fieldBytes  = 48
	recordBytes = 320
)

var errTooLarge = model.Refuse(model.Invalid, "the message would take more than 512 MiB once decoded; send it as several messages")

// budget counts the memory that decoding one message has taken.
type budget struct{ spent int }

func (b *budget) spend(bytes int) error {
	b.spent += bytes
	if b.spent > maxDecodedBytes {
		return errTooLarge
	}
	return nil
}

// maxDecimalBytes bounds the time that spelling a decimal takes. It allows more than 78,000 digits.
const maxDecimalBytes = 32 << 10

// decimalNumber spells a big-endian two's-complement integer times ten to the power of -scale, with all its places.
func decimalNumber(unscaled []byte, scale int64) (json.Number, error) {
	// Past this many places an exponent is written, so that a scale cannot ask for gigabytes of zeros.
	const mostPlaces = 100
	if len(unscaled) > maxDecimalBytes {
		return "", fmt.Errorf("a decimal is longer than %d bytes", maxDecimalBytes)
	}
	number := new(big.Int).SetBytes(unscaled)
	sign := ""
	if len(unscaled) > 0 && unscaled[0] >= 0x80 {
		sign = "-"
		modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled)))
		number.Sub(modulus, number)
	}
	digits := number.String()
	switch {
	case scale == 0:
		return json.Number(sign + digits), nil
	case scale < 0 || scale > mostPlaces:
		return json.Number(fmt.Sprintf("%s%se%d", sign, digits, -scale)), nil
	}
	places := int(scale)
	digits = strings.Repeat("0", max(0, places+1-len(digits))) + digits
	point := len(digits) - places
	return json.Number(sign + digits[:point] + "." + digits[point:]), nil
}

// clockText spells a count of units since midnight. A count outside the day is not wrapped around, so that a column of
// type time refuses it.
func clockText(count int64, unit time.Duration) string {
	sign := ""
	magnitude := uint64(count)
	if count < 0 {
		sign = "-"
		magnitude = -magnitude
	}
	perHour := uint64(time.Hour / unit)
	withinHour := time.Time{}.Add(time.Duration(magnitude%perHour) * unit)
	return fmt.Sprintf("%s%02d:%s", sign, magnitude/perHour, withinHour.Format("04:05.999999999"))
}
