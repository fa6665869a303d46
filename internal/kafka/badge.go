package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/model"
)

// Badge says whose a group's member is. It is zero for another program's, and for one of the first release.
//
// It ends the user data of a member's subscription, where other clients pass over it. The client id is left to the user,
// whose quotas may depend on it.
type Badge struct {
	Installation model.InstallationID
	Worker       model.WorkerID
}

const badgeSuffix = "tidemark"

func (b Badge) bytes() []byte {
	return slices.Concat(b.Installation[:], b.Worker[:], []byte(badgeSuffix))
}

func badgeOf(userData []byte) (b Badge) {
	ids, found := bytes.CutSuffix(userData, []byte(badgeSuffix))
	if start := len(ids) - len(b.Installation) - len(b.Worker); found && start >= 0 {
		copy(b.Installation[:], ids[start:])
		copy(b.Worker[:], ids[start+len(b.Installation):])
	}
	return b
}

// badgedBalancer adds a badge to what a balancer says when its member joins.
type badgedBalancer struct {
	kgo.GroupBalancer
	badge Badge
}

// JoinGroupMetadata implements kgo.GroupBalancer.
func (b badgedBalancer) JoinGroupMetadata(topics []string, assigned map[string][]int32, generation int32) []byte {
	var subscription kmsg.ConsumerMemberMetadata
	_ = subscription.ReadFrom(b.GroupBalancer.JoinGroupMetadata(topics, assigned, generation)) // franz-go has just written it.
	subscription.UserData = slices.Concat(subscription.UserData, b.badge.bytes())
	return subscription.AppendTo(nil)
}

// Wearing is the option of NewMember with which the member shows a badge.
func (s Settings) Wearing(badge Badge) kgo.Opt {
	balancers := slices.Clone(s.balancers)
	if balancers == nil {
		balancers = []kgo.GroupBalancer{kgo.CooperativeStickyBalancer()}
	}
	for i, balancer := range balancers {
		balancers[i] = badgedBalancer{balancer, badge}
	}
	return kgo.Balancers(balancers...)
}

// SessionTimeout is how long a dead member with the client's parameters stays in its group.
func SessionTimeout(parameters model.Parameters) time.Duration {
	var s Settings
	for _, key := range []string{"session.timeout.ms", "heartbeat.interval.ms"} {
		if p := parameters.Get(key); p != nil {
			_ = s.set(*p) // Checked when it was saved.
		}
	}
	return s.group().session
}

// Memberships describes groups of the classic protocol in one go, with their members' badges. A group that does not
// exist, or that the login may not see, has no members.
func (c *Client) Memberships(ctx context.Context, names []string) (groups []Group, _ error) {
	err := c.administer(ctx, onGroup("DESCRIBE", strings.Join(names, ", ")), func(ctx context.Context, _ *kadm.Client) (string, error) {
		request := kmsg.NewPtrDescribeGroupsRequest()
		request.Groups = names
		for _, shard := range c.RequestSharded(ctx, request) {
			response, _ := shard.Resp.(*kmsg.DescribeGroupsResponse)
			if errors.Is(shard.Err, kerr.GroupAuthorizationFailed) {
				continue
			}
			if shard.Err != nil {
				return "", shard.Err
			}
			for _, described := range response.Groups {
				if err := kerr.ErrorForCode(described.ErrorCode); err != nil && !isAny(err, kerr.GroupIDNotFound, kerr.GroupAuthorizationFailed) {
					return "", err
				}
				groups = append(groups, groupOf(described))
			}
		}
		return "", nil
	})
	return groups, err
}

func groupOf(described kmsg.DescribeGroupsResponseGroup) Group {
	group := Group{Name: described.Group, State: cmp.Or(described.State, "Dead")}
	for i, member := range described.Members {
		var (
			subscription kmsg.ConsumerMemberMetadata
			assignment   kmsg.ConsumerMemberAssignment
		)
		// Both are empty while the group rebalances, and another protocol's are of no interest.
		_ = subscription.ReadFrom(member.ProtocolMetadata)
		_ = assignment.ReadFrom(member.MemberAssignment)
		assigned := kadm.TopicsSet{}
		for _, topic := range assignment.Topics {
			assigned.Add(topic.Topic, topic.Partitions...)
		}
		group.addMember(member.ClientID, member.ClientHost, assigned)
		group.Members[i].Badge = badgeOf(subscription.UserData)
	}
	return group
}
