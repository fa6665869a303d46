package cli

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker when archives are built.
var release string

// version is the release, or else the commit that Go recorded.
func version() string {
	if release != "" {
		return release
	}
	var commit, edited string
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				commit = fmt.Sprintf("-%.12s", setting.Value)
			} else if setting.Key == "vcs.modified" && setting.Value == "true" {
				edited = "-dirty"
			}
		}
	}
	return "development" + commit + edited
}

func (t *terminal) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: t.does(func(context.Context, []string) error {
			_, err := fmt.Fprintf(t.Out, "tidemark %s %s/%s %s\n", version(), runtime.GOOS, runtime.GOARCH, runtime.Version())
			return err
		}),
	}
}
