test "approved at once" {
  input = { subject = "new roof" }

  mock "message.send" {}

  signal "decision" {
    after = "ask"
    input = { approved = true }
  }

  expect {
    output = { outcome = "approved" }
    calls  = ["ask", "announce"]
  }
}

test "rejected after a reminder" {
  input = { subject = "new roof" }

  mock "message.send" {}

  signal "decision" {
    at    = "12d"
    input = { approved = false }
  }

  expect {
    output = { outcome = "rejected" }
    calls = [
      { step = "ask", input = { text = "Please decide: new roof" } },
      { step = "ask", input = { text = "Reminder: new roof" } },
      { step = "announce", input = { text = "Rejected: new roof" } },
    ]
  }
}

test "nobody answers" {
  input = { subject = "new roof" }

  mock "message.send" {}

  expect {
    output = { outcome = "expired" }
    calls  = ["ask", "ask", "ask", "announce"]
  }

  assert {
    condition     = elapsed == 30 * 24 * 3600
    error_message = "A request must stay open for 30 days."
  }
}
