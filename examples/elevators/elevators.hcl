view "open_repairs" {
  query = <<-SQL
    SELECT e.code, e.device, e.model, r.part, r.item, r.status, r.crew
    FROM factory.elevators e JOIN workshop.repairs r ON r.code = e.code
    WHERE r.status <> 'done'
  SQL
}

trigger "new_repairs" {
  process = "dispatch"

  changes { view = "open_repairs" }

  when  = event.op == "insert"
  input = { part = event.after.part, model = event.after.model }
}

process "dispatch" {
  description = "Gives a repair to the crew for the elevator's model, which only the factory knows."

  input "part" { type = string }
  input "model" { type = string }

  step "assign" {
    service = "repair.assign"
    input   = { part = input.part, crew = startswith(input.model, "Cargo") ? "freight" : "passenger" }
    retry { forever = true }
  }
}
