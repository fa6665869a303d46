package kafka

import (
	"cmp"
	"time"
)

// franz-go allows narrower ranges than librdkafka. A value outside them is taken as the nearest one that it allows.
const (
	shortestTimeout     = 100 * time.Millisecond
	longestTimeout      = 15 * time.Minute
	shortestMetadataAge = time.Second
	longestMetadataAge  = time.Hour
	smallestResponse    = 1 << 10
	largestResponse     = 1 << 30
	largestBatchSize    = 100_000
	// responseOverhead is the room that an answer to a fetch needs besides its records.
	responseOverhead = 512
)

func clamp[N cmp.Ordered](n, low, high N) N { return min(max(n, low), high) }

type groupTimes struct{ session, heartbeat time.Duration }

// group fits the default of session.timeout.ms or heartbeat.interval.ms to the other one, if only that is set.
func (s Settings) group() groupTimes {
	// Members learn of a rebalance from a heartbeat, which is also most of what an idle one costs. With the default
	// session and wait timeouts, this is the longest that still resumes a dead member's partitions within 15 seconds.
	const defaultHeartbeat = 1500 * time.Millisecond
	session := cmp.Or(s.sessionTimeout, defaultSessionTimeout)
	if s.sessionTimeout == 0 && s.heartbeatInterval >= session {
		session = 3 * s.heartbeatInterval
	}
	return groupTimes{session: session, heartbeat: cmp.Or(s.heartbeatInterval, min(defaultHeartbeat, session/3))}
}

type responseSizes struct{ fetch, response int32 }

// sizes fits the default of fetch.max.bytes or receive.message.max.bytes to the other one, if only that is set.
func (s Settings) sizes() responseSizes {
	response := cmp.Or(s.responseBytes, max(maxResponseBytes, s.fetchBytes+responseOverhead))
	return responseSizes{fetch: cmp.Or(s.fetchBytes, min(fetchMaxBytes, response-responseOverhead)), response: response}
}

// metadataInterval is how often metadata is refreshed. librdkafka has one parameter for that and another for when it
// expires; franz-go has one setting for both, which takes the shorter.
func (s Settings) metadataInterval() time.Duration {
	const byDefault = 5 * time.Minute
	if s.metadataMaxAge != 0 && s.metadataRefresh != 0 {
		return min(s.metadataMaxAge, s.metadataRefresh)
	}
	return cmp.Or(s.metadataMaxAge, s.metadataRefresh, byDefault)
}

// metadataAge maps 0 and -1, which turn refreshing off, to the longest interval that there is.
func metadataAge(d time.Duration) time.Duration {
	if d <= 0 {
		return longestMetadataAge
	}
	return clamp(d, shortestMetadataAge, longestMetadataAge)
}

// setFetchBytes takes 0 as librdkafka's default for message.max.bytes, to which it raises a size that is too small.
func setFetchBytes(s *Settings, n int32) {
	s.fetchBytes = min(cmp.Or(n, 1_000_000), largestResponse-responseOverhead)
}
