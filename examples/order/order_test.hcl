test "paid by card" {
  input = { item = "lamp", count = 2 }

  mock "stock.hold" { output = { cents = 4000 * input.count } }
  mock "payment.debit" { output = { method = "card" } }
  mock "parcel.dispatch" { output = { parcel = "P-1" } }

  expect {
    output = { cents = 8000, paid_by = "card", parcel = "P-1" }
    calls  = ["hold", { step = "debit", input = { cents = 8000 } }, "dispatch"]
  }
}

test "a declined card leads to an invoice" {
  input = { item = "desk" }

  mock "stock.hold" { output = { cents = 30000 } }
  mock "payment.debit" { error = "declined" }
  mock "payment.invoice" { output = { method = "invoice" } }
  mock "parcel.dispatch" { output = { parcel = "P-2" } }

  expect {
    output = { cents = 30000, paid_by = "invoice", parcel = "P-2" }
  }
}

test "goods that nobody pays for are freed" {
  input = { item = "piano" }

  mock "stock.hold" { output = { cents = 500000 } }
  mock "stock.free" {}
  mock "payment.debit" { error = "declined" }
  mock "payment.invoice" { error = "no_credit" }

  expect {
    error = { code = "no_credit", step = "invoice" }
    calls = ["hold", "debit", "invoice", "undo hold"]
  }
}

test "a paid order ships through an outage and a cancel" {
  input = { item = "lamp" }

  mock "stock.hold" { output = { cents = 4000 } }
  mock "payment.debit" { output = { method = "card" } }
  mock "parcel.dispatch" {
    reply {
      error     = "http_503"
      transient = true
      times     = 60
    }
    reply { output = { parcel = "P-3" } }
  }

  cancel { after = "debit" }

  expect {
    output = { cents = 4000, paid_by = "card", parcel = "P-3" }
  }
}
