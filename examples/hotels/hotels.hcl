process "track_source" {
  description = "Keeps an agency's list of hotel databases in step with the catalog."

  input "id" { type = string }
  input "location" { type = string }
  input "wanted" { type = bool }

  step "add" {
    when    = input.wanted
    service = "sources.add"
    input   = { id = input.id, location = input.location }
    retry { forever = true }
  }

  step "drop" {
    when    = !input.wanted
    service = "sources.drop"
    input   = { id = input.id }
    retry { forever = true }
  }
}
