trigger "new_picture" {
  process = "insert_image"

  files { dir = try(env("PICTURES"), ".") }

  when     = can(regex("(?i)\\.(png|jpe?g)$", event.path))
  input    = { path = event.path, removed = event.change == "removed" }
  order_by = event.path
}
