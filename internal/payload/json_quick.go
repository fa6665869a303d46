package payload

import "github.com/go-faster/jx"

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
		length := valueLength(text)
		fields = append(fields, Field{name, Value{JSON: text[:length]}})
		if text = trimmed(text[length:]); length == 0 || len(text) == 0 || text[0] != ',' && text[0] != '}' {
			return nil, false
		}
	}
	return fields, len(trimmed(text[1:])) == 0
}

var endsPlainString = func() (ends [256]bool) {
	for b := range ends {
		ends[b] = b < ' ' || b == '"' || b == '\\'
	}
	return ends
}()

// plainStringLength counts the quotes too. It is zero unless text begins with a string that has no escape.
func plainStringLength(text []byte) int {
	if len(text) == 0 || text[0] != '"' {
		return 0
	}
	for i, b := range text[1:] {
		if endsPlainString[b] {
			if b == '"' {
				return i + 2
			}
			break
		}
	}
	return 0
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
