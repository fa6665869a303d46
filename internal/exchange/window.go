package exchange

import "time"

const (
	firstWindow = 16
	// slowStep is about the longest that a transaction should take, so that stops and edits are felt soon.
	slowStep = time.Second
)

// window is how many messages a lane tries at once. It grows while steps are quick, and halves in search of a bad message.
type window struct {
	size int
	// suspects is how many of the next messages failed together, with none of them blamed yet.
	suspects int
}

func (w *window) limit(most int) int {
	if w.suspects > 0 {
		return max(w.suspects/2, 1)
	}
	return min(w.size, most)
}

func (w *window) succeeded(messages int, took time.Duration) {
	switch {
	case w.suspects > 0:
		w.suspects = max(w.suspects-messages, 0)
	case took > slowStep:
		w.size = max(int(time.Duration(messages)*slowStep/took), 1)
	case took < slowStep/4:
		w.size = max(w.size, 4*messages)
	}
}

func (w *window) failed(messages int) { w.suspects = messages }

// blamed makes the next step end at the bad message, so that another one after it cannot undo the search.
func (w *window) blamed(index int) { w.size, w.suspects = index+1, 0 }

// collided shrinks the window after a deadlock: shorter transactions hold fewer locks.
func (w *window) collided(messages int) { w.size = max(messages/4, 1) }
