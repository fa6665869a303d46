package identity

import (
	"testing"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

func TestOnlyAMemberThatWorksFromAnotherDatabaseIsTheOriginal(t *testing.T) {
	installation := model.InstallationID{1}
	own := model.Worker{ID: model.WorkerID{1}}
	wearing := func(installation model.InstallationID, worker model.WorkerID) kafka.Member {
		return kafka.Member{Client: "a", Host: "b", Badge: kafka.Badge{Installation: installation, Worker: worker}}
	}
	for _, c := range []struct {
		name                  string
		member                kafka.Member
		state                 string
		isUpgraded            bool
		isOriginal, isUnclear bool
	}{
		{name: "a worker of this database", member: wearing(installation, own.ID), state: "Stable"},
		{name: "a worker of another database", member: wearing(installation, model.WorkerID{2}), state: "Stable", isOriginal: true},
		{name: "another installation", member: wearing(model.InstallationID{2}, model.WorkerID{2}), state: "Stable"},
		{name: "another installation, after an upgrade", member: wearing(model.InstallationID{2}, model.WorkerID{2}), state: "Stable", isUpgraded: true, isOriginal: true},
		{name: "another program, after an upgrade", member: kafka.Member{Client: "kcat"}, state: "Stable", isUpgraded: true},
		{name: "a group that is rebalancing", member: kafka.Member{Client: "kcat"}, state: "PreparingRebalance", isUnclear: true},
	} {
		group := kafka.Group{Name: "shop", State: c.state, Members: []kafka.Member{c.member}}
		asked := groupAnswers{answers: []answer{{groups: []kafka.Group{group}}}}
		original, isUnclear := findOriginal(model.Installation{ID: installation, IsUpgraded: c.isUpgraded}, asked, []model.Worker{own})
		if isOriginal := !original.IsZero(); isOriginal != c.isOriginal || isUnclear != c.isUnclear {
			t.Errorf("%s: the original is %q and unclear is %v, want %v and %v", c.name, original, isUnclear, c.isOriginal, c.isUnclear)
		}
	}
}
