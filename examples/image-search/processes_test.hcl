test "a picture is measured on two peers and stored" {
  process = "insert_image"
  input   = { path = "/pictures/cat.png" }

  mock "index.remove" {}
  mock "picture.read" { output = { path = input.path, preview = "small" } }
  mock "features.colour" {
    peer   = "colour"
    output = "ginger"
  }
  mock "features.texture" {
    peer   = "texture"
    output = "furry"
  }
  mock "index.put" {}

  expect { output = "indexed" }

  assert {
    condition = calls[4].input == { path = "/pictures/cat.png", preview = "small", colour = "ginger", texture = "furry" }
  }
}

test "a corrupt file loses its entry and gets no new one" {
  process = "insert_image"
  input   = { path = "/pictures/cat.png" }

  mock "index.remove" {}
  mock "picture.read" { error = "unreadable" }

  expect {
    output = "unreadable"
    calls  = ["forget", "read"]
  }
}

test "so does a file that vanishes before it is read" {
  process = "insert_image"
  input   = { path = "/pictures/cat.png" }

  mock "index.remove" {}
  mock "picture.read" { error = "missing" }

  expect {
    output = "missing"
    calls  = ["forget", "read"]
  }
}

test "a removed file is not read" {
  process = "insert_image"
  input   = { path = "/pictures/cat.png", removed = true }

  mock "index.remove" {}

  expect {
    output = "removed"
    calls  = ["forget"]
  }
}

test "a cancel takes the new entry back" {
  process = "insert_image"
  input   = { path = "/pictures/cat.png" }

  mock "index.remove" {}
  mock "picture.read" { output = { preview = "small" } }
  mock "features.colour" {}
  mock "features.texture" {}
  mock "index.put" { duration = "1s" }
  mock "index.retract" {}

  cancel { during = "store" }

  expect {
    status = "cancelled"
    calls  = ["forget", "read", "colour", "texture", "store", "undo store"]
  }
}

test "a search gives the nearest pictures and their page" {
  process = "search"
  input   = { path = "/pictures/cat.png" }

  mock "index.nearest" { output = [{ path = "/pictures/lion.png", distance = 0.2 }] }
  mock "index.page" { output = "<p>${input.nearest[0].path}" }

  expect {
    output = { nearest = [{ path = "/pictures/lion.png", distance = 0.2 }], html = "<p>/pictures/lion.png" }
  }
}
