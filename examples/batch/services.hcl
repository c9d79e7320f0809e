# These pass file names and not contents, so their peers must see the same disk. Results go to a
# folder for each instance, in $BATCH_DIR, or else in "compressed" beside this file.

service "folder.list" {
  exec {
    dir = try(env("PWD"), ".")

    # A slash ends each name, because it is the one character that no name can hold.
    command = ["sh", "-euc", <<-SCRIPT
      [ -d "$1" ] && [ -r "$1" ] || { printf 'there is no folder %s that can be read\n' "$1" >&2; exit 3; }
      for file in "$1"/*; do
        if [ -f "$file" ] || [ -h "$file" ] && [ ! -d "$file" ]; then printf '%s/' "$${file##*/}"; fi
      done
    SCRIPT
    , "list", input.folder]

    output     = "text"
    result     = response.body == null ? [] : compact(split("/", response.body))
    permanent  = [3]
    error_code = { 3 = "not_found" }[response.status]
  }
}

service "file.compress" {
  exec {
    command = ["sh", "-euc", <<-SCRIPT
      case $2 in /*) file=$2/$3 ;; *) file=$1/$2/$3 ;; esac
      [ -f "$file" ] && [ -r "$file" ] || { printf '%s cannot be read\n' "$3" >&2; exit 3; }
      mkdir -p -- "$${BATCH_DIR:=compressed}/$OSIRIS_INSTANCE"
      CDPATH= cd -- "$BATCH_DIR/$OSIRIS_INSTANCE"
      packed=./$${3##*/}.gz
      gzip <"$file" >"$packed" || { rm -f "$packed"; exit 1; }
      printf '%d %d %s\n' $(wc -c <"$file") $(wc -c <"$packed") "$PWD"
    SCRIPT
    , "compress", try(env("PWD"), "."), input.folder, input.name]

    output = "text"
    result = [for parts in regexall("(?s)^(\\d+) (\\d+) (.*)$", response.body) :
      { before = tonumber(parts[0]), after = tonumber(parts[1]), folder = parts[2] }
    ][0]
    permanent  = [3]
    error_code = { 3 = "unreadable" }[response.status]
  }
}

service "file.discard" {
  exec {
    command = ["sh", "-euc", <<-SCRIPT
      rm -f -- "$${BATCH_DIR:-compressed}/$OSIRIS_INSTANCE/$${1##*/}.gz"
    SCRIPT
    , "discard", input.input.name]
  }
}
