service "rooms.reserve" {
  http { url = "${try(env("ROOMS_URL"), "http://127.0.0.1:8480")}/reserve" }
}

service "rooms.release" {
  http { url = "${try(env("ROOMS_URL"), "http://127.0.0.1:8480")}/release" }
}

process "stay" {
  description = "Reserves a room for every night, or for none."

  input "nights" { type = list(string) }

  each "nights" {
    items       = input.nights
    concurrency = 1

    step "reserve" {
      service          = "rooms.reserve"
      input            = { night = each.value }
      provider_timeout = "10s"
      retry { attempts = 3 }
      compensate { service = "rooms.release" }
    }
  }
}
