# The settings of the peer that systemd runs. Each flag in "osiris up --help" can be set here, with
# "_" for "-". The data folder is the exception: the unit sets it, to /var/lib/osiris.
#
# To check this folder:  sudo osiris validate /etc/osiris
# To start the peer:     sudo systemctl enable --now osiris
peer {
  # A new peer needs one of these two. "sudo osiris invite" on a member prints a ticket.
  # bootstrap = true
  # join = "TICKET"

  # The services, triggers, sources and views of every *.hcl file in this folder are registered at each start.
  files = ["."]

  # name = "office"
  # labels = { site = "basel" }

  # To open the API and the console to other machines:
  # http = ":7470"
  # tls_cert = "cert.pem"
  # tls_key = "key.pem"
}
