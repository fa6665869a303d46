package web

import (
	"os"
	"slices"
	"strings"
	"testing"

	"tidemark/internal/model"
)

// The file has each released route's method, pattern and weakest role. Add to it at each release.
func TestEveryReleasedRouteIsStillOpenToItsRole(t *testing.T) {
	recorded, err := os.ReadFile("testdata/released_routes.txt")
	if err != nil || len(recorded) == 0 {
		t.Fatal("no routes are recorded", err)
	}
	weakestFirst := []model.Role{anyone, model.RoleViewer, model.RoleOperator, model.RoleAdmin}
	routes := new(Console).routes()
	for line := range strings.Lines(string(recorded)) {
		fields := strings.Fields(line)
		method, pattern, role := fields[0], fields[1], model.Role(fields[2])
		at := slices.IndexFunc(routes, func(r route) bool { return r.method == method && r.pattern == pattern })
		if at < 0 {
			t.Errorf("%s %s is gone", method, pattern)
		} else if !slices.Contains(weakestFirst[:slices.Index(weakestFirst, role)+1], routes[at].role) {
			t.Errorf("%s %s was open to %s, and now needs %q", method, pattern, role, routes[at].role)
		}
	}
}
