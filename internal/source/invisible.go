package source

import (
	"regexp"

	"github.com/hashicorp/hcl/v2"
)

// invisibles are mistakes that an editor does not show, and from which the parser draws a run of
// errors that name other things. Each pattern begins where the parser complains.
var invisibles = []struct {
	pattern         *regexp.Regexp
	summary, detail string
}{
	{
		regexp.MustCompile(`^<<-?[\pL_][\pL\pN_-]*[ \t]+\n`),
		"Space after a heredoc's marker", "The line must end right after the marker. Remove the white space that follows it.",
	},
	{
		regexp.MustCompile(`^\r`),
		"Unsupported line end", "There is a carriage return without a line feed. Save the file with LF or CRLF line ends.",
	},
}

// explainInvisible returns the cause of a file's syntax errors if it is one of invisibles, and
// otherwise those errors.
func explainInvisible(diags hcl.Diagnostics, text []byte) hcl.Diagnostics {
	for _, invisible := range invisibles {
		for _, diag := range diags {
			if at := diag.Subject; at != nil && at.Start.Byte < len(text) && invisible.pattern.Match(text[at.Start.Byte:]) {
				return hcl.Diagnostics{Errorf(*at, invisible.summary, "%s", invisible.detail)}
			}
		}
	}
	return diags
}
