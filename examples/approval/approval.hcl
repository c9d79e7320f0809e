process "approval" {
  description = "Asks for a decision, reminds while none comes, and gives up in the end."

  input "subject" { type = string }
  input "patience" {
    type        = string
    default     = "10d"
    description = "How long to wait after each message."
  }
  input "reminders" {
    type    = number
    default = 2
  }

  # The state is null until there is a decision.
  loop "decision" {
    while = loop.state == null && loop.index <= input.reminders

    step "ask" {
      service = "message.send"
      input   = { text = "${loop.index == 0 ? "Please decide" : "Reminder"}: ${input.subject}" }
      retry { attempts = 5 }
    }

    try "answer" {
      option "given" {
        wait "reply" {
          signal  = "decision"
          timeout = input.patience
        }
        output = { approved = try(step.reply.approved == true, false) }
      }
      option "overdue" {
        on = ["timeout"]
        let "none" { value = null }
      }
    }
  }

  let "outcome" { value = step.decision == null ? "expired" : step.decision.approved ? "approved" : "rejected" }

  step "announce" {
    service = "message.send"
    input   = { text = "${title(step.outcome)}: ${input.subject}" }
    retry { attempts = 5 }
  }

  output = { outcome = step.outcome }
}

# Stands in for mail or chat: it adds a line to $OUTBOX, or else to outbox.txt beside this file.
service "message.send" {
  concurrency = 1
  exec {
    command = ["sh", "-euc", <<-SCRIPT
      grep -qs -- "^$OSIRIS_KEY " "$${OUTBOX:=outbox.txt}" || printf '%s %s\n' "$OSIRIS_KEY" "$1" >>"$OUTBOX"
    SCRIPT
    , "send", input.text]
  }
}
