process "batch" {
  description = "Compresses the files of a folder, all of them or none."

  input "folder" { type = string }

  step "list" {
    service   = "folder.list"
    read_only = true
    input     = { folder = input.folder }
  }

  each "files" {
    items       = step.list
    concurrency = 4

    step "compress" {
      service = "file.compress"
      input   = { folder = input.folder, name = each.value }
      compensate { service = "file.discard" }
    }
  }

  output = {
    files  = length(step.files)
    before = sum(step.files[*].before)
    after  = sum(step.files[*].after)
    folder = try(step.files[0].folder, null)
  }
}
