trigger "new_picture" {
  process = "insert_image"

  files {
    dir     = try(env("PICTURES"), ".")
    pattern = "*.{png,jpg,jpeg}"
  }

  input    = { path = event.path, removed = event.change == "removed" }
  order_by = event.path
}
