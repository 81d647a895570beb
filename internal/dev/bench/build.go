package main

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"
)

//go:embed *.tmpl
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	// json quotes a string for YAML.
	"json": func(text string) (string, error) {
		quoted, err := json.Marshal(text)
		return string(quoted), err
	},
}).ParseFS(templateFiles, "*.tmpl"))

func runCommand(ctx context.Context, dir, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}

// buildCollector builds the variant's collector in bin/bench, if it is stale, and returns its path.
func buildCollector(ctx context.Context, v *variant) (string, error) {
	root, err := runCommand(ctx, "", "go", "list", "-m", "-f", "{{.Dir}}", "github.com/typehouse/typehouse")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "bin", "bench", v.name)
	if err := generateCollector(ctx, v, root, dir); err != nil {
		return "", err
	}
	binary := filepath.Join(dir, "collector")
	_, err = runCommand(ctx, filepath.Join(dir, "src"), "go", "build", "-buildvcs=false", "-mod=mod", "-ldflags=-w", "-o", binary, ".")
	return binary, err
}

// generateCollector runs ocb unless it has already succeeded with the same manifest.
func generateCollector(ctx context.Context, v *variant, root, dir string) error {
	var manifest bytes.Buffer
	values := struct{ Variant, Root, Output string }{v.name, root, filepath.Join(dir, "src")}
	if err := templates.ExecuteTemplate(&manifest, "manifest.yaml.tmpl", values); err != nil {
		return err
	}
	pendingPath, manifestPath := filepath.Join(dir, "pending.yaml"), filepath.Join(dir, "manifest.yaml")
	if previous, err := os.ReadFile(manifestPath); err == nil && bytes.Equal(previous, manifest.Bytes()) {
		return nil
	}
	logProgress("Building the %s collector with ocb. The first build takes a few minutes.", v.name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(pendingPath, manifest.Bytes(), 0o644); err != nil {
		return err
	}
	if _, err := runCommand(ctx, root, "make", "bin/builder"); err != nil {
		return err
	}
	if _, err := runCommand(ctx, root, filepath.Join(root, "bin", "builder"), "--config", pendingPath, "--skip-compilation"); err != nil {
		return err
	}
	return os.Rename(pendingPath, manifestPath)
}
