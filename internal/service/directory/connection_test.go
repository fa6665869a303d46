package directory_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
)

func TestAnUnsavedClusterIsCheckedAndThenConnectedTo(t *testing.T) {
	f := newFixture(t)
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	testenv.Require(t, err)
	defer broker.Close()

	_, err = f.TestConnection(t.Context(), admin, model.Cluster{Parameters: model.Parameters{{Key: "sesion.timeout.ms", Value: "1"}}})
	requireRefusal(t, err, model.Invalid, "nodes")
	requireRefusal(t, err, model.Invalid, "parameters.sesion.timeout.ms")

	cluster := model.Cluster{Nodes: broker.ListenAddrs()}
	_, err = f.TestConnection(t.Context(), operator, cluster)
	requireRefusal(t, err, model.Forbidden, "")

	diagnoses, err := f.TestConnection(t.Context(), admin, cluster)
	testenv.Require(t, err)
	findings := diagnoses[0].Findings
	if last := findings[len(findings)-1]; last.Stage != model.StageRights || last.Failed {
		t.Errorf("the findings are %+v", findings)
	}
}
