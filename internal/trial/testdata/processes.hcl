process "trip" {
  step "flight" {
    service = "fly"
    input   = input
    timeout = "1m"
    retry { attempts = 2 }
    compensate { service = "refund" }
  }
  step "hotel" { service = "book" }
  output = { flight = step.flight, hotel = step.hotel }
}

process "holiday" {
  step "travel" {
    process = "trip"
    compensate { service = "abandon" }
  }
  step "cover" { process = "insurance" }
}

process "patient" {
  wait "answer" { signal = "go" }
}

process "placed" {
  step "first" {
    service = "work"
    where   = provider.labels.gpu == "yes"
    prefer  = "cost"
    compensate { service = "clean" }
  }
  step "second" {
    service      = "more"
    same_peer_as = "first"
  }
}

process "poll" {
  gather "all" {
    service = "vote"
    need    = 1
  }
  output = { heard = step.all.results[*].peer, missing = step.all.missing[*].error.code }
}

process "stubborn" {
  step "push" {
    service = "door"
    retry { forever = true }
  }
}

process "clock" {
  loop "ticking" {
    while = true
    sleep "tick" { duration = input.every }
  }
}

process "spin" {
  loop "round" {
    while = true
    max   = 1000000000000
    let "nothing" { value = length(range(1000)) }
  }
}

process "daily" {
  step "report" { service = "send" }
  sleep "night" { duration = "1d" }
  start "tomorrow" { process = "daily" }
}

process "many" {
  each "items" {
    items = range(input.n)
    step "one" { service = "work" }
  }
  step "last" { service = "more" }
}

process "pay" {
  step "charge" {
    service = "card"
    pivot   = true
  }
}
