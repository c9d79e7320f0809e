process "insert_image" {
  description = "Brings the index up to date with one file."

  input "path" { type = string }
  input "removed" {
    type    = bool
    default = false
  }

  # A name has a limit on its length, which a path can pass.
  writes = ["picture/${sha256(input.path)}"]

  # An index that follows its folder cannot give up because a peer is away.
  defaults {
    retry {
      forever = true
      backoff = "200ms"
    }
  }

  # The old entry is out of date whatever happens next, so this is never undone.
  step "forget" {
    service = "index.remove"
    input   = { path = input.path }
  }

  try "insert" {
    when = !input.removed

    option "picture" {
      step "read" {
        service = "picture.read"
        input   = { path = input.path }
      }

      parallel "features" {
        branch "colour" {
          step "colour" {
            service = "features.colour"
            input   = { preview = step.read.preview }
          }
        }
        branch "texture" {
          step "texture" {
            service = "features.texture"
            input   = { preview = step.read.preview }
          }
        }
      }

      step "store" {
        service = "index.put"
        input   = merge(step.read, step.features)
        compensate {
          service = "index.retract"
          input   = { path = input.path }
        }
      }

      output = "indexed"
    }

    # A file that is "missing", "unreadable" or "too_large" stays out of the index.
    option "no_picture" { output = error.code }
  }

  output = input.removed ? "removed" : step.insert
}

process "search" {
  description = "Finds the pictures nearest to one, and shows them on a page."

  input "path" {
    description = "Without one, the page only offers pictures to pick."
    type        = string
    default     = ""
  }
  input "count" {
    type    = number
    default = 12
  }
  input "sheet" {
    description = "Which selection of the index the page offers."
    type        = number
    default     = 0
  }
  input "links" {
    description = "Whether a server will answer clicks on the page."
    type        = bool
    default     = false
  }

  # A picture has no entry while it is being updated, so the search waits for that to end.
  reads   = ["picture/${sha256(input.path)}"]
  timeout = "30s"

  step "nearest" {
    when    = input.path != ""
    service = "index.nearest"
    input   = { path = input.path, count = input.count }
  }

  step "page" {
    service = "index.page"
    input   = { path = input.path, nearest = step.nearest, sheet = input.sheet, links = input.links }
  }

  output = { nearest = step.nearest, html = step.page }
}
