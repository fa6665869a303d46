// Package guard keeps a panic in a decoder or a parser from ending the process.
package guard

import (
	"fmt"

	"tidemark/internal/model"
)

// Recover turns a panic into an error that is the message's own fault. Without it, the message would be read again
// after the restart, and end the process again. Defer it directly, with the address of the function's error:
//
//	defer guard.Recover(&err)
func Recover(err *error) {
	if panicked := recover(); panicked != nil {
		*err = model.Refuse(model.Invalid, "a decoder broke down on this message: %v; cancel the message, and report this as a bug", fmt.Sprint(panicked))
	}
}
