package app

import (
	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"tidemark/internal/exchange/stage"
	"tidemark/internal/model"
)

const (
	smallestBudget, largestBudget = 16 << 20, 1 << 40
	// containerShare leaves room for the copies that the collector has not freed yet, and for all that is not a message.
	containerShare = 8
	largestDefault = 512 << 20
)

// memoryBudget reads a size such as 256MiB. With none given, it is a share of the container's limit, if there is one.
func memoryBudget(text string) (int, error) {
	if text == "" {
		limit, err := memlimit.FromCgroup()
		if err != nil {
			return stage.DefaultMemory, nil //nolint:nilerr // There is no limit, or no container.
		}
		return int(min(max(limit/containerShare, smallestBudget), largestDefault)), nil
	}
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes < smallestBudget || bytes > largestBudget {
		return 0, model.Refuse(model.Invalid, "TIDEMARK_MEMORY_BUDGET is %v; give a size of 16MiB or more, such as 256MiB", text)
	}
	return int(bytes), nil
}
