package kafka

import (
	"errors"
	"io"
	"net"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// IsStalePosition reports whether a fetch failed because the log was truncated, deleted or recreated, or no longer has
// the offset. The caller must check its position against the log again before it reads on.
func IsStalePosition(err error) bool {
	_, truncated := errors.AsType[*kgo.ErrDataLoss](err)
	return truncated || isAny(err, kerr.OffsetOutOfRange, kerr.UnknownTopicID, kerr.InconsistentTopicID, kerr.UnknownTopicOrPartition)
}

// IsRebalancing reports whether a request failed only because the group is between generations.
func IsRebalancing(err error) bool {
	return isAny(err, kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.UnknownMemberID)
}

// MayBeLeaderChange reports whether a request to a partition's leader failed as it does during an election, or when
// that broker has shut down. A time-out does not count, since asking again would multiply it.
func MayBeLeaderChange(err error) bool {
	if network, ok := errors.AsType[net.Error](err); ok {
		return !network.Timeout()
	}
	return isAny(err, io.EOF, kerr.NotLeaderForPartition, kerr.FencedLeaderEpoch, kerr.UnknownLeaderEpoch, kerr.LeaderNotAvailable, kerr.OffsetNotAvailable)
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}
