process "mistakes" {
  input "count" { type = numbr }

  step "first" {
    servce  = "a"
    service = "b"
    input   = { n = input.cuont, m = step.second }
    retry { attempts = 0 }
  }

  stpe "typo" {}

  sleep "second" {
    when     = step.typo
    duration = "soon"
  }
}

process "stranded" {
  step "pay" {
    service = "a"
    pivot   = true
  }
  gather "poll" { service = "b" }
}

process "leaky" {
  step "write" { service = "a" }
  step "book" {
    service = "b"
    compensate { service = "c" }
  }
}
