# For the machine that has the documents.

service "document.read" {
  exec {
    # A relative path starts where the peer was started, and not in the folder of this file.
    dir = try(env("PWD"), ".")

    # The path is an argument of the script, never a part of it. As Base64, a document of the
    # largest size still fits into one value.
    command = ["sh", "-euc", <<-SCRIPT
      refuse() { printf '%s\n' "$2" >&2; exit "$1"; }
      [ -e "$1" ] || refuse 3 "there is no file $1"
      [ -f "$1" ] && [ -r "$1" ] || refuse 4 "$1 is not a file that can be read"
      [ $(($(wc -c <"$1"))) -le $((10 * 1024 * 1024)) ] || refuse 5 "$1 is larger than the limit of 10 MiB"
      base64 <"$1" | tr -d '\r\n'
    SCRIPT
    , "read", input.path]

    output     = "text"
    result     = response.body == null ? "" : response.body
    permanent  = [3, 4, 5]
    error_code = { 3 = "not_found", 4 = "unreadable", 5 = "too_large" }[response.status]
  }
}
