test "which" {}
test "which" { process = "trips" }
test "shape" { expect = {} }

test "names" {
  process = "trip"
  mock "fry" {}
  mock "book" { output = inptu.room }
  mock "book" { duration = "soon" }
  mock "refund" {
    output = 1
    error  = { code = "x" }
    labels = ["gpu"]
  }
  mock "fly" {
    transient = true
    reply { times = 0 }
  }
  signal "go" {}
  cancel {
    at    = "1h"
    after = "fligth"
  }
  retry { output = 1 }
  expect {
    status = "canceled"
    error  = { stp = "hotel" }
    calls  = ["flight", "undo hotl", { service = "boook" }, 3]
  }
  assert { condition = outputs == null }
}
