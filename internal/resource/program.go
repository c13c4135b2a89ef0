package resource

import "errors"

// Program is a command that a shell bolt or a shell spout may run.
type Program struct {
	// Command is the executable and its arguments, which are not interpreted by a shell.
	Command []string
	Dir     string
	Env     map[string]string
	// Conf is sent to the program as its Storm configuration.
	Conf map[string]any
	// Secrets are masked in the program's log output and error reports.
	Secrets []string
}

// Check returns an error if p has no command.
func (p Program) Check() error {
	if len(p.Command) == 0 || p.Command[0] == "" {
		return errors.New("`command` is required, such as [python3, bolt.py]")
	}
	return nil
}
