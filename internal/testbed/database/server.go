//go:build unix

package database

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

// keeper runs a server until its input ends, as it does however the test binary ends. Unless a line came
// first, it then removes the folder. Its arguments are the folder, the signal that stops the server, and the command.
const keeper = `folder=$1 signal=$2; shift 2
"$@" </dev/null &
read -r _ && folder=
kill -s "$signal" $!; wait
[ -z "$folder" ] || rm -rf "$folder"`

// Server is shared by the tests of a binary, so one that stops it must not run in parallel with others that use it.
type Server struct {
	Port int

	driver, options, adminDB string
	programs                 [2]string // the one that makes a data folder, and the server
	stopSignal               string    // for a stop with no clean shutdown
	setUp, serve             func(s *Server) []string

	mu      sync.Mutex
	dir     string
	owner   *syscall.Credential // neither server runs as root
	running *exec.Cmd
	input   *os.File
}

var postgres = &Server{
	driver: "postgres", options: "?sslmode=disable", adminDB: "postgres", programs: [2]string{"initdb", "postgres"}, stopSignal: "QUIT",
	setUp: func(*Server) []string {
		return []string{"-D", "data", "-U", User, "--pwfile", "password", "-A", "password", "-E", "UTF8", "--no-locale", "--no-sync"}
	},
	serve: func(s *Server) []string {
		return []string{
			"-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.Port), "-k", "", "-c", "wal_level=logical", "-c", "fsync=off",
			"-c", "max_replication_slots=100", "-c", "max_wal_senders=50", "-c", "shared_buffers=32MB",
		}
	},
}

var mariadb = &Server{
	driver: "mysql", adminDB: "mysql", programs: [2]string{"mariadb-install-db", "mariadbd"}, stopSignal: "KILL",
	setUp: func(s *Server) []string {
		return []string{"--no-defaults", "--datadir=" + s.dir + "/data", "--skip-test-db", "--innodb-log-file-size=16M", "--innodb-flush-method=nosync"}
	},
	serve: func(s *Server) []string {
		return []string{
			"--no-defaults", "--datadir=" + s.dir + "/data", "--bind-address=127.0.0.1", "--port=" + strconv.Itoa(s.Port), "--socket=socket",
			"--init-file=" + s.dir + "/users.sql", "--skip-name-resolve", "--character-set-server=utf8mb4",
			"--log-bin=binlog", "--server-id=1", "--binlog-format=ROW", "--binlog-row-image=FULL", "--binlog-row-metadata=FULL",
			"--innodb-log-file-size=16M", "--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=2",
		}
	},
}

// find also looks where Debian keeps servers, off the path.
func find(t testing.TB, program string) string {
	t.Helper()
	if path, err := exec.LookPath(program); err == nil {
		return path
	}
	for _, pattern := range []string{"/usr/lib/postgresql/*/bin/", "/usr/sbin/"} {
		if found, _ := filepath.Glob(pattern + program); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	testbed.Lacks(t, "%s, from the package postgresql or mariadb-server", program)
	return ""
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Setpgid: true, Credential: s.owner}
	cmd.Env = append(os.Environ(), "TMPDIR="+s.dir)
	return cmd
}

func (s *Server) install(t testing.TB) {
	t.Helper()
	program := find(t, s.programs[0])
	parent := ""
	if os.Geteuid() == 0 {
		parent = "/tmp" // the server runs as nobody, who may not reach root's own TMPDIR
	}
	dir, err := os.MkdirTemp(parent, "osiris-"+s.driver+"-")
	testbed.Must(t, err)
	if s.dir = dir; os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		testbed.Must(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		testbed.Must(t, os.Chown(dir, uid, gid))
	}
	users := fmt.Sprintf("SET sql_log_bin = 0;\nGRANT ALL ON *.* TO '%s'@'%%' IDENTIFIED BY '%s' WITH GRANT OPTION;\n", User, Password)
	for name, text := range map[string]string{"password": Password, "users.sql": users} {
		testbed.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	if output, err := s.command(program, s.setUp(s)...).CombinedOutput(); err != nil {
		_ = os.RemoveAll(dir)
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	defer listener.Close()
	s.Port = listener.Addr().(*net.TCPAddr).Port
}

// Start returns once the server answers. It keeps its port and its data from before a Stop.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil {
		return
	}
	program := find(t, s.programs[1])
	if s.Port == 0 {
		s.install(t)
	}
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	testbed.Must(t, err)
	defer log.Close()
	theirs, ours, err := os.Pipe()
	testbed.Must(t, err)
	defer theirs.Close()
	cmd := s.command("sh", append([]string{"-c", keeper, "keeper", s.dir, s.stopSignal, program}, s.serve(s)...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs, log, log
	testbed.Must(t, cmd.Start())
	s.running, s.input = cmd, ours
	testbed.Eventually(t, program+" answers; its log is "+log.Name(), func() bool {
		_, err := s.open(t, s.adminDB).Try("SELECT 1")
		return err == nil
	})
}

// Stop ends the server as a crash would. It is started again when the test ends, at the latest.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		return
	}
	_, err := s.input.WriteString("\n")
	testbed.Must(t, err)
	testbed.Must(t, s.running.Wait())
	testbed.Must(t, s.input.Close())
	s.running = nil
	t.Cleanup(func() { s.Start(t) })
}

// Restart is Stop and then Start.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop(t)
	s.Start(t)
}
