process "trip" {
  parallel "book" {
    branch "bed" {
      step "hotel" {
        service = "hotels.book"
        compensate { service = "hotels.cancel" }
      }
    }
    branch "seats" {
      each "legs" {
        items = input.legs
        step "train" { process = "train" }
      }
    }
  }

  loop "nag" {
    while = loop.state != "yes"
    wait "answer" { signal = "answer" }
  }

  choose "check" {
    case "<b>\"odd\" | \\N &amp; `x` %%{init}" {
      when = input.odd
      fail "refuse" { code = "odd" }
    }
  }

  try "pay" {
    option "card" {
      step "charge" {
        service = "cards.charge"
        pivot   = true
      }
    }
    option "free" { on = ["declined"] }
  }
}
