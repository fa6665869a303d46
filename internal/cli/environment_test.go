package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tidemark/internal/dev/testenv"
)

// The acceptance tests cover the two released variables that only serve reads: TIDEMARK_METRICS_TOKEN and TIDEMARK_TRUSTED_PROXIES.
func TestTheReleasedEnvironmentVariablesAreObeyed(t *testing.T) {
	dataDir := t.TempDir()
	t.Setenv("TIDEMARK_DATA_DIR", dataDir)
	t.Setenv("TIDEMARK_DATABASE_URL", testenv.NewMigratedDatabase(t).URL)
	t.Setenv("TIDEMARK_SECRET_KEY", "")
	run := func(t *testing.T, line string) (status int, printed string) {
		const withSecret = `modules: [{name: site, url: "http://service.invalid", headers: {Authorization: s3cret}}]`
		var output testenv.Output
		status = Run(t.Context(), strings.Fields(line), Streams{In: strings.NewReader(withSecret), Out: &output, Err: &output})
		return status, output.String()
	}

	if status, printed := run(t, "apply -f -"); status != exitDone {
		t.Fatal(printed)
	}
	if _, err := os.Stat(filepath.Join(dataDir, "secret.key")); err != nil {
		t.Error("the key is not in the data directory:", err)
	}

	for _, c := range []struct {
		environment []string
		line, want  string
	}{
		{[]string{"TIDEMARK_SECRET_KEY=a key that is not the one in the file"}, "status", "the wrong secret key"},
		{[]string{"TIDEMARK_LOG_FORMAT=json"}, "status missing", `"level":"ERROR"`},
		{[]string{"TIDEMARK_LOG_LEVEL=loud"}, "status", "debug, info, warn"},
		{[]string{"TIDEMARK_POSTGRES_BIN=" + filepath.Join(dataDir, "nowhere"), "TIDEMARK_DATABASE_URL="}, "migrate", "nowhere"},
	} {
		name, _, _ := strings.Cut(c.environment[0], "=")
		t.Run(name, func(t *testing.T) {
			for _, setting := range c.environment {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			if _, printed := run(t, c.line); !strings.Contains(printed, c.want) {
				t.Errorf("%s printed %q, without %q", c.line, printed, c.want)
			}
		})
	}
}
