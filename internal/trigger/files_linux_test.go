package trigger

import (
	"os"
	"syscall"
	"testing"
)

func TestOnlyFilesAreReported(t *testing.T) {
	in := newInbox(t)
	in.put("../target", "123")
	for name, target := range map[string]string{"link": "../target", "loop": "loop", "up": "..", "dangling": "nowhere"} {
		must(t, os.Symlink(target, in.path(name)))
	}
	must(t, syscall.Mkfifo(in.path("pipe"), 0o600))
	must(t, os.Mkdir(in.path("folder"), 0o700))
	in.watch("")
	in.expect("created link 3")
	in.awaitProblem(t, "<nil>")
}

func TestANameThatIsNotUTF8IsShown(t *testing.T) {
	in := newInbox(t)
	in.put("caf\xe9", "")
	in.put("plain", "")
	in.watch("")
	in.awaitProblem(t, `caf\xe9" is not UTF-8`)
	in.expect("created plain 0")
	in.move("caf\xe9", "café")
	in.expect("created café 0")
}
