package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

var errDeclined = errors.New("not confirmed; nothing was changed")

// addYesFlag defines --yes, which requireConfirmation reads.
func addYesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolP("yes", "y", false, "delete data without prompting for confirmation")
}

// requireConfirmation returns nil if --yes is set or the user confirms. warning must be a complete sentence.
func requireConfirmation(cmd *cobra.Command, warning string) error {
	if isConfirmed, err := cmd.Flags().GetBool("yes"); isConfirmed || err != nil {
		return err
	}
	if file, ok := cmd.InOrStdin().(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return fmt.Errorf("%s Standard input is not a terminal: pass --yes to confirm", warning)
	}
	return promptForConfirmation(cmd, warning)
}

func promptForConfirmation(cmd *cobra.Command, warning string) error {
	cmd.PrintErrf("%s\nContinue? [y/N] ", warning)
	// A read from a terminal cannot be canceled, and Ctrl-C only cancels the context.
	responses := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		responses <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case response := <-responses:
		if response == "y" || response == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return errDeclined
}
