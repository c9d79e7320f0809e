test "outputs see the input and the call" {
  process = "trip"
  input   = { price = 1.50 }
  mock "fly" { output = [input.price, call.step, call.attempt] }
  mock "book" {}
  expect { output = { hotel = null, flight = [1.5, "flight", 1] } }
}

test "a slow answer times out, is retried and is undone" {
  process = "trip"
  mock "fly" { duration = "2m" }
  mock "refund" {}
  expect {
    error = { code = "timeout", step = "flight" }
    calls = [{ step = "flight", status = "unknown" }, { service = "fly", attempt = 2 }, "undo flight"]
  }
  assert { condition = elapsed > 120 && elapsed < 122 && calls[2].input.output == null }
}

test "a permanent error is neither retried nor undone" {
  process = "trip"
  mock "fly" {
    error   = "full"
    message = "no seat for ${call.step}"
  }
  expect {
    status = "failed"
    error  = { message = "no seat for flight" }
    calls  = ["flight"]
  }
}

test "a cancel after a step keeps the next from starting on another peer" {
  process = "trip"
  mock "fly" { peer = "b" }
  mock "book" { peer = "b" }
  mock "refund" { peer = "c" }
  cancel { after = "flight" }
  expect {
    status = "cancelled"
    calls  = ["flight", { service = "refund", peer = "c" }]
  }
}

test "a cancel interrupts" {
  process = "trip"
  mock "fly" {}
  mock "book" { duration = "1h" }
  mock "refund" {}
  cancel { during = "hotel" }
  expect {
    status = "cancelled"
    calls  = ["flight", { step = "hotel", status = "interrupted" }, "undo flight"]
  }
  assert { condition = elapsed == 0 }
}

test "a forced cancel undoes nothing" {
  process = "trip"
  mock "fly" { duration = "30s" }
  cancel {
    at    = "10s"
    force = true
  }
  expect {
    status = "terminated"
    calls  = ["flight"]
  }
}

test "stuck" {
  process = "trip"
  mock "fly" {}
  mock "book" { error = "full" }
  mock "refund" { error = "closed" }
  expect {
    status = "stuck"
    error  = "closed"
  }
}

test "stuck, tried again, and skipped" {
  process = "trip"
  mock "fly" {}
  mock "book" { error = "full" }
  mock "refund" { error = "closed" }
  retry {}
  retry { skip = true }
  expect {
    status = "failed"
    calls  = ["flight", "hotel", "undo flight", "undo flight"]
  }
}

test "no provider" {
  process = "trip"
  mock "fly" { unavailable = true }
  expect {
    error = "no_provider"
    calls = []
  }
  assert { condition = elapsed == 3600 }
}

test "one child runs and another is mocked" {
  process = "holiday"
  mock "fly" {}
  mock "book" {}
  mock "insurance" { output = "covered" }
  expect {
    output = "covered"
    calls  = ["flight", "hotel", { service = "insurance" }]
  }
}

test "a signal during a wait" {
  process = "patient"
  signal "go" {
    during = "answer"
    input  = 7
  }
  expect { output = 7 }
}

test "meant to go on waiting" {
  process = "patient"
  expect { status = "running" }
}

test "placement" {
  process = "placed"
  mock "work" {}
  mock "work" {
    peer   = "dear"
    labels = { gpu = "yes" }
    cost   = 9
  }
  mock "work" {
    peer   = "fair"
    labels = { gpu = "yes" }
    cost   = 2
  }
  mock "more" {}
  mock "more" { peer = "fair" }
  expect { calls = [{ peer = "fair" }, { peer = "fair" }] }
}

test "gather" {
  process = "poll"
  mock "vote" { peer = "y" }
  mock "vote" { error = "abstained" }
  mock "vote" {
    peer     = "x"
    duration = "1h"
  }
  expect { output = { heard = ["y"], missing = ["abstained", "timeout"] } }
}

test "a process that starts itself" {
  process = "daily"
  mock "send" {}
  expect { calls = ["report", "report"] }
}

test "a step that a cancel forestalls needs no mock" {
  process = "trip"
  mock "fly" {}
  mock "refund" {}
  cancel { after = "flight" }
  expect { status = "cancelled" }
}
