service "seats.hold" {
  exec { command = ["python3", "seats.py", "hold"] }
}

service "seats.free" {
  exec { command = ["python3", "seats.py", "free"] }
}

process "trip" {
  description = "Holds seats on two trains, or on neither."

  input "out" { type = string }
  input "back" { type = string }
  input "seats" { type = number }

  defaults {
    provider_timeout = "10s"
    retry { attempts = 3 }
  }

  step "out" {
    service = "seats.hold"
    input   = { train = input.out, seats = input.seats }
    compensate { service = "seats.free" }
  }

  step "back" {
    service = "seats.hold"
    input   = { train = input.back, seats = input.seats }
    compensate { service = "seats.free" }
  }

  output = [step.out, step.back]
}
