# For any machine. The input of both services is the document as a JSON string of Base64.

service "document.checksum" {
  exec {
    command = ["sh", "-euc", <<-SCRIPT
      tr -d '"' | base64 -d | { sha256sum 2>/dev/null || shasum -a 256; }
    SCRIPT
    ]
    output = "text"
    result = regex("^[0-9a-f]{64}", response.body)
  }
}

service "document.count" {
  exec {
    command = ["sh", "-euc", <<-SCRIPT
      set -- $(tr -d '"' | base64 -d | wc)
      printf '{"lines": %s, "words": %s, "bytes": %s}' "$1" "$2" "$3"
    SCRIPT
    ]
  }
}
