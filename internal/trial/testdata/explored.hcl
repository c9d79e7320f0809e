test "a child that is undone by its caller" {
  process = "holiday"
  mock "fly" {}
  mock "book" {}
  mock "insurance" { error = "refused" }
  mock "abandon" {}
  expect { error = "refused" }
}

test "an undo with no mock finds its labels" {
  process = "placed"
  mock "work" {
    peer   = "b"
    labels = { gpu = "yes" }
  }
  mock "more" { peer = "b" }
}

test "a pivot in doubt is settled by its answer" {
  process = "pay"
  mock "card" { error = "declined" }
  expect { error = "declined" }
}

test "past the bound" {
  process = "many"
  input   = { n = 50 }
  mock "work" {}
  mock "more" {}
}
