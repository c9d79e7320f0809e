process "everything" {
  description = "One of each block."
  timeout     = input.limit

  input "guests" { type = list(object({ name = string, seats = optional(number, 1) })) }
  input "limit" {
    type    = string
    default = "1d"
  }

  defaults {
    provider_timeout = input.limit
    retry {}
  }

  step "hall" {
    service = "halls.book"
    input   = { seats = length(input.guests) }
    where   = provider.labels.city == "Basel"
    prefer  = "cost"
    compensate {
      service      = "halls.cancel"
      input        = { id = step.hall.id }
      same_peer_as = "hall"
    }
  }

  parallel "caterer" {
    need = 1
    branch "near" {
      step "cook" {
        process = "cook"
        compensate { service = "food.cancel" }
      }
    }
    branch "far" {
      gather "offers" { service = "food.offer" }
      output = step.offers.results
    }
  }

  each "invited" {
    items = input.guests
    start "invitation" {
      process = "invite"
      input   = each.value
    }
  }

  loop "answers" {
    state = 0
    while = loop.index < length(step.invited)
    wait "answer" { signal = "answer" }
    output = loop.state + step.answer
  }

  choose "enough" {
    case "no" {
      when = step.answers == 0
      fail "empty" { code = "nobody_comes" }
    }
  }

  try "settle" {
    option "card" {
      step "pay" {
        service = "cards.charge"
        pivot   = true
      }
    }
    option "later" {
      on = ["declined", "timeout"]
      let "why" { value = error.code }
    }
  }

  sleep "rest" { duration = "1h" }

  output = <<-TEXT
    ${step.hall.id} for ${instance.id}
  TEXT
}
