source "factory" {
  driver = "postgres"
  dsn    = env("FACTORY_DB")
  topics = ["elevators"]
}

source "workshop" {
  driver = "mysql"
  dsn    = env("WORKSHOP_DB")
  topics = ["elevators"]
}

service "repair.assign" {
  sql {
    source = "workshop"
    query  = "UPDATE repairs SET status = 'assigned', crew = ? WHERE part = ? AND status = 'reported'"
    args   = [input.crew, input.part]
  }
}
