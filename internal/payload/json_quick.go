package payload

import (
	"encoding/binary"
	"math/bits"

	"github.com/go-faster/jx"
)

// quickFields is appendFields for text that is one object and nothing else. It reads plain strings and numbers itself,
// and reports false for an escaped name and for anything amiss, which the full scanner then deals with.
func quickFields(fields []Field, text []byte) ([]Field, bool) {
	if text = trimmed(text); len(text) == 0 || text[0] != '{' || len(text) > mostUncounted {
		return nil, false
	}
	for text[0] != '}' {
		text = trimmed(text[1:])
		nameLength := plainStringLength(text)
		if nameLength == 0 {
			return nil, false
		}
		name := text[1 : nameLength-1]
		if text = trimmed(text[nameLength:]); len(text) == 0 || text[0] != ':' {
			return nil, false
		}
		text = trimmed(text[1:])
		length := memberLength(text)
		fields = append(fields, Field{name, Value{JSON: text[:length]}})
		if text = trimmed(text[length:]); length == 0 || len(text) == 0 || text[0] != ',' && text[0] != '}' {
			return nil, false
		}
	}
	return fields, len(trimmed(text[1:])) == 0
}

// plainStringLength counts the quotes too. It is zero unless text begins with a string that has no escape.
func plainStringLength(text []byte) int {
	if len(text) == 0 || text[0] != '"' {
		return 0
	}
	end := 1
	for ; end+8 <= len(text); end += 8 {
		if found := specialBytes(binary.LittleEndian.Uint64(text[end:])); found != 0 {
			end += bits.TrailingZeros64(found) / 8
			break
		}
	}
	for end < len(text) && text[end] >= ' ' && text[end] != '"' && text[end] != '\\' {
		end++
	}
	if end < len(text) && text[end] == '"' {
		return end + 1
	}
	return 0
}

// specialBytes looks at eight bytes at once. The lowest bit that it sets is in the first byte that is a quote,
// a backslash or a control character. A subtraction borrows only at such a byte, so none before it is marked.
func specialBytes(word uint64) uint64 {
	quotes := word ^ ones*'"'
	backslashes := word ^ ones*'\\'
	return ((word - ones*' ') | (quotes - ones) | (backslashes - ones)) &^ word & highBits
}

func countDigits(text []byte) (count int) {
	for count < len(text) && text[count]-'0' <= 9 {
		count++
	}
	return count
}

// valueLength is zero unless text begins with a value.
func valueLength(text []byte) int {
	if length := plainStringLength(text); length > 0 {
		return length
	}
	if length := countDigits(text); length == 1 || length > 1 && text[0] != '0' {
		if length+1 < len(text) && text[length] == '.' && text[length+1]-'0' <= 9 {
			length += 1 + countDigits(text[length+1:])
		}
		if length < len(text) && (text[length] == ',' || text[length] == '}') {
			return length
		}
	}
	for _, word := range [...]string{"true", "false", "null"} {
		if len(text) > len(word) && string(text[:len(word)]) == word {
			return len(word)
		}
	}
	raw, _ := jx.DecodeBytes(text).Raw() // It is empty after an error.
	return len(raw)
}

// memberLength is valueLength, which also reads one level of objects itself, such as the rows in a change event.
func memberLength(text []byte) int {
	if len(text) > 0 && text[0] == '{' {
		if length := compactObjectLength(text); length > 0 {
			return length
		}
	}
	return valueLength(text)
}

// compactObjectLength measures an object that has members, and no spaces or escaped names. It is zero for any other.
func compactObjectLength(text []byte) int {
	for end := 1; ; end++ {
		name := plainStringLength(text[end:])
		end += name
		if name == 0 || end == len(text) || text[end] != ':' {
			return 0
		}
		value := valueLength(text[end+1:])
		end += 1 + value
		if value == 0 || end == len(text) {
			return 0
		}
		if text[end] == '}' {
			return end + 1
		}
		if text[end] != ',' {
			return 0
		}
	}
}
