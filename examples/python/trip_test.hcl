test "a full train back frees the seats out" {
  input = { out = "friday", back = "sunday", seats = 2 }

  mock "seats.hold" {
    reply {
      when  = input.train == "sunday"
      error = "sold_out"
    }
    reply { output = { train = input.train, left = 2 } }
  }
  mock "seats.free" {}

  expect {
    error = { code = "sold_out", step = "back" }
    calls = ["out", "back", "undo out"]
  }
}
