# The endpoints of the program in ./shop.

service "stock.hold" {
  http { url = "${try(env("SHOP_URL"), "http://127.0.0.1:8470")}/holds" }
}

service "stock.free" {
  http { url = "${try(env("SHOP_URL"), "http://127.0.0.1:8470")}/holds/free" }
}

service "payment.debit" {
  http { url = "${try(env("SHOP_URL"), "http://127.0.0.1:8470")}/debits" }
}

service "payment.invoice" {
  http { url = "${try(env("SHOP_URL"), "http://127.0.0.1:8470")}/invoices" }
}

service "parcel.dispatch" {
  http { url = "${try(env("SHOP_URL"), "http://127.0.0.1:8470")}/parcels" }
}
