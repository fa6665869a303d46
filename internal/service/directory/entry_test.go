package directory_test

import (
	"testing"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/service/directory"
)

func seen(entry model.Entry) directory.SaveOptions {
	return directory.SaveOptions{Seen: directory.VersionOf(entry)}
}

func TestReferencesFollowARenamedEntry(t *testing.T) {
	f := newFixture(t)
	f.mustApply(fullFile)
	d := f.load()

	cluster := *d.Cluster("007")
	cluster.Name = "main"
	testenv.Require(t, f.SaveCluster(t.Context(), admin, cluster, seen(*d.Cluster("007"))))
	dispatcher := d.Dispatchers[0]
	dispatcher.Name = "night"
	testenv.Require(t, f.SaveDispatcher(t.Context(), admin, dispatcher, seen(d.Dispatchers[0])))
	rules := d.RuleSets[0]
	rules.Name = "sales"
	testenv.Require(t, f.SaveRuleSet(t.Context(), admin, rules, seen(d.RuleSets[0])))
	module := d.Modules[0]
	module.Name = "depot"
	testenv.Require(t, f.SaveModule(t.Context(), admin, module, seen(d.Modules[0])))

	d = f.load()
	c := d.Consumers[0]
	if d.Buses[0].Cluster != "main" || c.Cluster != "main" || c.Dispatcher != "night" ||
		c.Subscription("orders").Rules != "sales" || c.Subscription("stock").Handler.Module != "depot" {
		t.Errorf("the bus is %+v, and the consumer %+v", d.Buses[0], c)
	}
}

func TestSavingABusKeepsItsGroupAndRefusesAnOldVersion(t *testing.T) {
	f := newFixture(t)
	f.mustApply(fullFile)
	stored := f.load().Buses[0]

	edited := stored
	edited.Name = "renamed"
	edited.Group = model.Group{Cluster: "spare", GroupID: "another"}
	testenv.Require(t, f.SaveBus(t.Context(), admin, edited, seen(stored)))
	if bus := f.load().BusByID(stored.ID); bus.Name != "renamed" || bus.Group != stored.Group {
		t.Errorf("the bus is %+v", bus)
	}
	requireRefusal(t, f.SaveBus(t.Context(), admin, stored, seen(stored)), model.Conflict, "")
}

func TestAnOperatorsBlockSurvivesAFormAndAFile(t *testing.T) {
	f := newFixture(t)
	f.mustApply(fullFile)
	opened := f.load().Consumers[0]
	reading := directory.Stages{Reading: true}

	_, err := f.SetBlocked(t.Context(), viewer, opened.Name, reading, true)
	requireRefusal(t, err, model.Forbidden, "")
	_, err = f.SetBlocked(t.Context(), operator, opened.Name, reading, true)
	testenv.Require(t, err)
	requireRefusal(t, f.SaveConsumer(t.Context(), operator, opened, seen(opened)), model.Forbidden, "")

	testenv.Require(t, f.SaveConsumer(t.Context(), admin, opened, seen(opened)))
	f.mustApply(fullFile)
	if c := f.load().Consumers[0]; !c.ReadingBlocked || c.ProcessingBlocked {
		t.Errorf("the consumer is %+v", c)
	}
	if authors := f.journalAuthors(); authors != "'ann' 'oleg'" {
		t.Errorf("the journal's authors are %s", authors)
	}
}

func TestOnlyAnEntryThatNothingUsesIsDeleted(t *testing.T) {
	f := newFixture(t)
	f.mustApply(fullFile)
	d := f.load()
	for _, used := range []model.Entry{*d.Cluster("007"), d.Dispatchers[0], d.RuleSets[0], d.Modules[0], d.Buses[0]} {
		requireRefusal(t, f.Delete(t.Context(), admin, used, directory.DeleteOptions{}), model.Conflict, "")
	}
	for _, dryRun := range []bool{true, false} {
		testenv.Require(t, f.Delete(t.Context(), admin, *d.Cluster("spare"), directory.DeleteOptions{DryRun: dryRun}))
		if kept := f.load().Cluster("spare") != nil; kept != dryRun {
			t.Errorf("dry run %v: the cluster is kept: %v", dryRun, kept)
		}
	}
}

func TestASecretSealedForAFormIsCheckedWhenItIsSaved(t *testing.T) {
	f := newFixture(t)
	sealed, err := f.SealSecret(t.Context(), admin, "two\nlines")
	testenv.Require(t, err)
	module := model.Module{
		Name: "erp", URL: "https://erp.invalid", Timeout: model.DefaultModuleTimeout,
		Headers: model.Parameters{{Key: "Authorization", Sealed: sealed, Header: true}},
	}
	requireRefusal(t, f.SaveModule(t.Context(), admin, module, directory.SaveOptions{}), model.Invalid, "parameters.Authorization")
}
