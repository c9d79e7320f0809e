// Package release holds the script that builds archives and Debian packages, and tests that install
// Osiris as users do.
package release
