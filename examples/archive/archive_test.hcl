test "a document is stored" {
  input = { path = "notes/hi.txt" }

  mock "document.read" { output = base64encode("hi there\n") }
  mock "document.checksum" { output = sha256(base64decode(input)) }
  mock "document.count" { output = { lines = 1, words = 2, bytes = 9 } }
  mock "archive.store" {
    output = { sha256 = sha256(base64decode(input.content)), path = "/kept/${input.name}" }
  }

  expect {
    output = { lines = 1, words = 2, bytes = 9, sha256 = sha256("hi there\n"), stored = "/kept/hi.txt" }
    calls  = ["read", "checksum", "count", "store"]
  }
}

test "a copy that was damaged on its way is removed" {
  input = { path = "hi.txt" }

  mock "document.read" { output = base64encode("hi there\n") }
  mock "document.checksum" { output = sha256("hi there\n") }
  mock "document.count" { output = {} }
  mock "archive.store" { output = { sha256 = sha256("hi"), path = "/kept/hi.txt" } }
  mock "archive.remove" {}

  expect {
    error = "checksum_mismatch"
    calls = ["read", "checksum", "count", "store", "undo store"]
  }
}

test "a missing document goes no further" {
  input = { path = "gone.txt" }

  mock "document.read" { error = "not_found" }

  expect {
    error = { code = "not_found", step = "read" }
    calls = ["read"]
  }
}
