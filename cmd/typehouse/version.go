package main

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by -ldflags "-X main.version=…".
var version string

func resolveVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	printsJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if *printsJSON {
			return printJSON(cmd, map[string]string{"version": resolveVersion(), "go": runtime.Version(), "platform": platform})
		}
		printf(cmd, "typehouse version %s (%s, %s)\n", resolveVersion(), runtime.Version(), platform)
		return nil
	}
	return cmd
}
