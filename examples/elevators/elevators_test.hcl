test "a freight elevator gets the freight crew" {
  input = { part = "m0151", model = "Cargo 2000" }

  mock "repair.assign" {}

  expect {
    calls = [{ step = "assign", input = { part = "m0151", crew = "freight" } }]
  }
}

test "any other gets the passenger crew" {
  input = { part = "m0152", model = "Tower 630" }

  mock "repair.assign" {}

  expect {
    calls = [{ step = "assign", input = { part = "m0152", crew = "passenger" } }]
  }
}
