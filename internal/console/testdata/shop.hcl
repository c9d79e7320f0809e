# The processes that the pages are tested and pictured with. The item decides how an order goes.

process "order" {
  description = "Sets goods aside, gets them paid for, and ships them."

  input "item" { type = string }
  input "price" { default = 0 }

  step "hold" {
    service = "stock.hold"
    input   = input
    compensate { service = "stock.free" }
  }

  parallel "checks" {
    branch "risk" {
      step "score" {
        service   = "fraud.score"
        input     = input
        read_only = true
      }
    }
    branch "shipping" {
      step "quote" {
        service   = "parcel.quote"
        input     = input
        read_only = true
        retry { backoff = "20ms" }
      }
    }
  }

  step "charge" {
    service = "card.charge"
    input   = input
    compensate { service = "card.refund" }
  }

  step "dispatch" {
    service = "parcel.dispatch"
    input   = input
    pivot   = true
  }

  output = step.dispatch
}

process "refund" {
  input "order" { type = string }

  writes = ["order/${input.order}"]

  step "review" { service = "fraud.score" }
  wait "approval" { signal = "approve" }

  step "pay" {
    service = "card.charge"
    input   = step.approval
  }
}

process "return" {
  step "money" {
    process = "refund"
    input   = input
  }
}

process "restock" {
  input "count" { type = number }

  schedule {
    cron     = "30 6 29 2 *"
    timezone = "Europe/Zurich"
    input    = { count = 12 }
  }

  each "shelves" {
    items = range(input.count)
    step "count" {
      service = "stock.count"
      input   = each.value
    }
  }
}
