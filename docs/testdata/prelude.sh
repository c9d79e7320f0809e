# shellcheck shell=bash
# Comes before each command of the manual; see TestCommands.

# Variables and the current folder last from one command to the next.
# shellcheck source=/dev/null
[[ -f $DOCS_SCRATCH/terminal ]] && source "$DOCS_SCRATCH/terminal"
trap '{ export -p; printf "cd %q\n" "$PWD"; } >"$DOCS_SCRATCH/terminal"' EXIT

# If the test dies, the kernel kills this shell but not its programs.
{
  tail --pid=$$ --follow /dev/null
  kill -KILL -- -$$
} &
disown

osiris() {
  if [[ ${1-} == bench ]]; then
    set -- "$@" --phase 200ms
  fi
  command osiris "$@"
}

# Go builds in the repository itself, since its cache does not serve a copy.
go() {
  local in_repository=(command go -C "$DOCS_REPOSITORY")
  case "$*" in
  "run ./cmd/osiris" | "run ./cmd/osiris "*)
    osiris "${@:3}"
    ;;
  "run ./"*)
    "${in_repository[@]}" build -buildvcs=false -o "$DOCS_SCRATCH/program.$$" "$2"
    "$DOCS_SCRATCH/program.$$" "${@:3}"
    ;;
  "test "*-bench*) # each benchmark once and small, and no test
    local tests=$DOCS_SCRATCH/${2//\//_}.test # linked once for a page
    [[ -f $tests ]] || "${in_repository[@]}" test -c -vet=off -o "$tests" "$2"
    [[ "$*" =~ " -bench "([^ ]+) ]]
    OSIRIS_TEST_BINARY=$(type -P osiris) env -C "$DOCS_REPOSITORY/$2" \
      "$tests" -test.run '^$' -test.bench "${BASH_REMATCH[1]}" -test.benchtime 1x -test.short | tee "$tests.out"
    grep -q '^Benchmark' "$tests.out"
    ;;
  "test "*) # what is running now: check only the flags and packages
    "${in_repository[@]}" test -n "${@:2}" 2>/dev/null
    ;;
  "install "*)
    "${in_repository[@]}" install -buildvcs=false "${@:2}"
    ;;
  *)
    command go "$@"
    ;;
  esac
}

# Only this machine's archive, with Go's cache, and from a stand-in commit since this copy has no history.
release/build() (
  export GIT_DIR=$DOCS_SCRATCH/git GIT_WORK_TREE=$DOCS_REPOSITORY GIT_CONFIG_GLOBAL=/dev/null
  git init --quiet
  git -c user.name=test -c user.email=test@example.com commit --quiet --allow-empty --message test
  "$DOCS_REPOSITORY/release/build" --out dist host -- -trimpath=false
)

set -o allexport -o errexit -o nounset -o pipefail
