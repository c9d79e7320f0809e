trigger "hotel_sources" {
  process = "track_source"

  match {
    rule = <<-RULE
      search Partition p register p
      where p.theme.themeName = 'Hotels' AND p.cardinality > 1000
    RULE
  }

  input = {
    id       = event.resource.id
    location = try(event.resource.properties.location, "")
    wanted   = event.change != "left"
  }
  order_by = event.resource.id
}

# Stands in for a search engine: it keeps a file for each source in $SOURCES_DIR, or else in "sources" beside this file.
service "sources.add" {
  exec {
    command = ["sh", "-euc", <<-SCRIPT
      mkdir -p "$${SOURCES_DIR:=sources}"
      printf '%s\n' "$2" >"$SOURCES_DIR/$1"
    SCRIPT
    , "add", sha256(input.id), input.location]
  }
}

service "sources.drop" {
  exec { command = ["sh", "-euc", "rm -f \"$${SOURCES_DIR:-sources}/$1\"", "drop", sha256(input.id)] }
}
