test "output and calls" {
  process = "trip"
  input   = { to = "Oslo" }
  mock "fly" { output = { seat = "4A", gate = 2 } }
  mock "book" {}
  expect {
    output = { flight = { seat = "4B", gate = 2 }, hotel = null }
    calls  = [{ step = "flight", input = { to = "Rome" } }, "hotel", "undo flight"]
  }
}

test "no expect block means completed" {
  process = "trip"
  mock "fly" { error = "full" }
}

test "another error" {
  process = "trip"
  mock "fly" { error = "full" }
  expect { error = "late" }
}

test "no error, and a retry that never comes" {
  process = "stubborn"
  mock "door" {}
  retry {}
  expect { error = "late" }
}

test "assertions" {
  process = "stubborn"
  mock "door" { output = { open = false } }
  assert {
    condition     = output.open
    error_message = "The door is shut after ${length(calls)} push."
  }
  assert { condition = output.ajar }
}

test "no mock" {
  process = "trip"
  mock "fly" {}
}

test "a mock that cannot be evaluated" {
  process = "stubborn"
  mock "door" { output = input.key }
}

test "replies run out" {
  process = "stubborn"
  mock "door" {
    reply {
      unknown = true
      times   = 2
    }
  }
}

test "a signal that never comes" {
  process = "patient"
}

test "a signal that comes too late" {
  process = "patient"
  signal "go" {}
  signal "go" { at = "1d" }
}

test "retried for ever" {
  process = "stubborn"
  mock "door" { unknown = true }
}

test "never provided" {
  process = "stubborn"
  mock "door" { unavailable = true }
}

test "a loop that sleeps" {
  process = "clock"
  input   = { every = "1s" }
}

test "a loop that outlasts the calendar" {
  process = "clock"
  input   = { every = "20000d" }
}

test "a loop that only computes" {
  process = "spin"
}
