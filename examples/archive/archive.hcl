# The document travels from step to step as a Base64 string, so the peers share no disk.
process "archive" {
  description = "Reads a document, measures it, and stores a verified copy."

  input "path" {
    type        = string
    description = "The document, on the peer that provides document.read."
  }
  input "sha256" {
    type        = string
    default     = ""
    description = "The checksum that the stored copy must have, if you know it."
  }

  step "read" {
    service   = "document.read"
    read_only = true
    input     = { path = input.path }
  }

  step "checksum" {
    service   = "document.checksum"
    read_only = true
    input     = step.read
  }

  step "count" {
    service      = "document.count"
    read_only    = true
    input        = step.read
    same_peer_as = "checksum" # the document is there already
  }

  step "store" {
    service = "archive.store"
    input   = { content = step.read, name = basename(input.path) }
    compensate {
      service      = "archive.remove"
      input        = {}
      same_peer_as = "store"
    }
  }

  let "expected" { value = lower(coalesce(input.sha256, step.checksum)) }

  fail "verify" {
    when    = step.store.sha256 != step.expected
    code    = "checksum_mismatch"
    message = "the stored copy has the checksum ${step.store.sha256}, not ${step.expected}"
  }

  output = merge(step.count, { sha256 = step.checksum, stored = step.store.path })
}
