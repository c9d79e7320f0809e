# For the machine that keeps the copies: in $ARCHIVE_DIR, or else in "stored" beside this file.
#
# Each call has a folder of its own, named for its idempotency key. So a repeated call writes the
# same file again, and an undo cannot touch what another run has stored.

service "archive.store" {
  exec {
    # The content is too long for an argument, so it is cut from stdin: {"content":"...","name":...}
    command = ["sh", "-euc", <<-SCRIPT
      case $1 in "" | . | .. | */*) echo "the name of a document must not be a path" >&2; exit 3 ;; esac
      mkdir -p -- "$${ARCHIVE_DIR:=stored}/$OSIRIS_KEY"
      CDPATH= cd -- "$ARCHIVE_DIR/$OSIRIS_KEY"
      copy=$PWD/$1
      cut -d '"' -f 4 | base64 -d >"$copy" || { rm -f "$copy"; exit 1; }
      sum=$({ sha256sum 2>/dev/null || shasum -a 256; } <"$copy")
      printf '%.64s %s\n' "$sum" "$copy"
    SCRIPT
    , "store", input.name]

    output    = "text"
    result    = regex("(?s)^(?P<sha256>[0-9a-f]{64}) (?P<path>.*)$", response.body)
    permanent = [3]
  }
}

service "archive.remove" {
  exec {
    command = ["sh", "-euc", <<-SCRIPT
      rm -rf -- "$${ARCHIVE_DIR:-stored}/$${OSIRIS_UNDOES:?only a compensation removes a copy}"
    SCRIPT
    ]
  }
}
