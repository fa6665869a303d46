package sink

import (
	"strings"
	"testing"
)

func TestAScriptIsCutOnlyOutsideItsStringsAndComments(t *testing.T) {
	for script, want := range map[string]string{
		`a $$;--$$; b $q$/*$$*/$q$`: `a $$;--$$|b $q$/*$$*/$q$`,
		`a E'it\'s;'; date'\'; b`:   `a E'it\'s;'|date'\'|b`,
		`a/* /* ; */ ; */b; -- c;`:  `a b`,
		`a$b$; c$b$`:                `a$b$|c$b$`,
		`a /* b; c`:                 `a /* b|c`,
	} {
		if got := strings.Join(splitStatements(script), "|"); got != want {
			t.Errorf("%s gives %s, want %s", script, got, want)
		}
	}
}
