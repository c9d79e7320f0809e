test "a new source is added" {
  input = { id = "http://example.org/a", location = "db.example.org/a", wanted = true }

  mock "sources.add" {}

  expect {
    calls = [{ step = "add", input = { id = "http://example.org/a", location = "db.example.org/a" } }]
  }
}

test "one that no longer matches is dropped" {
  input = { id = "http://example.org/a", location = "db.example.org/a", wanted = false }

  mock "sources.drop" {}

  expect {
    calls = ["drop"]
  }
}
