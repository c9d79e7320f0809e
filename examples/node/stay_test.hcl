test "a full night releases the one before" {
  input = { nights = ["thu", "fri"] }

  mock "rooms.reserve" {
    reply {
      when  = input.night == "fri"
      error = "sold_out"
    }
    reply { output = { night = input.night, room = 101 } }
  }
  mock "rooms.release" {}

  expect {
    error = { code = "sold_out", step = "reserve" }
    calls = ["reserve", "reserve", "undo reserve"]
  }
}
