package testserver

import (
	"fmt"
	"os/exec"
	"sync"
)

// CheckPystorm returns an error for [Require] unless the python3 on PATH has that package.
var CheckPystorm = sync.OnceValue(func() error {
	dependOnMatches("*.py", "*.yaml", "testdata/*.py")
	if exec.Command("python3", "-c", "import pystorm").Run() != nil {
		return fmt.Errorf("%w: python3 cannot import pystorm; run: pip install pystorm", ErrMissingTool)
	}
	return nil
})
