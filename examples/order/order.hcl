process "order" {
  description = "Sets goods aside, gets them paid for, and ships them."

  input "item" { type = string }
  input "count" {
    type    = number
    default = 1
  }

  defaults {
    provider_timeout = "10s"
    retry { attempts = 3 }
  }

  step "hold" {
    service = "stock.hold"
    input   = { item = input.item, count = input.count }
    compensate { service = "stock.free" }
  }

  try "payment" {
    option "by_card" {
      # Money that was taken stays taken, so from here the order only goes forward.
      step "debit" {
        service = "payment.debit"
        input   = { cents = step.hold.cents }
        pivot   = true
      }
    }
    option "on_account" {
      on = ["declined"]
      step "invoice" {
        service = "payment.invoice"
        input   = { cents = step.hold.cents }
        pivot   = true
      }
    }
  }

  # After a pivot, `validate` accepts only steps that do not give up.
  step "dispatch" {
    service = "parcel.dispatch"
    input   = { item = input.item, count = input.count }
    retry { forever = true }
  }

  output = { cents = step.hold.cents, paid_by = step.payment.method, parcel = step.dispatch.parcel }
}
