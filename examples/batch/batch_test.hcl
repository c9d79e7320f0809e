test "four files at a time" {
  input = { folder = "logs" }

  mock "folder.list" { output = [for n in range(10) : "${n}.log"] }
  mock "file.compress" {
    output   = { before = 100, after = 30, folder = "/out" }
    duration = "1m"
  }

  expect {
    output = { files = 10, before = 1000, after = 300, folder = "/out" }
  }

  assert {
    condition     = elapsed == 3 * 60
    error_message = "Ten files must take three rounds."
  }
}

test "one bad file undoes the others" {
  input = { folder = "logs" }

  mock "folder.list" { output = ["a.log", "bad.log", "c.log"] }
  mock "file.compress" {
    reply {
      when  = input.name == "bad.log"
      error = "unreadable"
    }
    reply { output = { before = 100, after = 30, folder = "/out" } }
  }
  mock "file.discard" {}

  expect {
    error = "unreadable"
  }

  assert {
    condition = sort([for c in calls : c.input.input.name if c.action == "undo"]) == ["a.log", "c.log"]
  }
}

test "an empty folder" {
  input = { folder = "logs" }

  mock "folder.list" { output = [] }

  expect {
    output = { files = 0, before = 0, after = 0, folder = null }
  }
}
