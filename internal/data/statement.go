package data

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// The words that statements begin with.
var (
	transactionWords = []string{"begin", "start", "commit", "rollback", "end", "abort", "savepoint", "release", "xa", "prepare", "set", "use", "lock"}
	changingWords    = []string{"insert", "update", "delete", "replace", "merge"}
	readingWords     = map[Driver][]string{
		Postgres: {"select", "with", "values", "table", "show", "explain"},
		MySQL:    {"select", "with", "values", "table", "show", "explain", "describe", "desc"},
		SQLite:   {"select", "with", "values"}, // a PRAGMA takes effect even under EXPLAIN
	}
)

var (
	errNotARead = refusal(stateReadOnly, "a query is read-only: give one statement that only reads, such as a SELECT, and change data by a sql service")
	errOutfile  = refusal(stateReadOnly, "a query is read-only, so it cannot have the words OUTFILE or DUMPFILE; give such text in args")
	// outfile looks inside quotes and comments too, since where those end depends on the server's settings.
	outfile = regexp.MustCompile(`(?i)(^|[^a-z_])(outfile|dumpfile)\b`)
)

// checkRead refuses what a read-only transaction would let through: ending it, and writing files.
func checkRead(driver Driver, statement string) error {
	if !slices.Contains(readingWords[driver], firstWord(driver, statement)) || strings.ContainsRune(statement, 0) {
		return errNotARead
	}
	if driver == MySQL && outfile.MatchString(statement) {
		return errOutfile
	}
	return nil
}

// checkWrite refuses what would break out of a call's transaction, or change the session for later calls.
func checkWrite(driver Driver, statement string, once bool) error {
	verb := firstWord(driver, statement)
	switch {
	case verb == "" || strings.ContainsRune(statement, 0):
		return refusal(stateBadSyntax, "the query must be one statement, which begins with a word such as INSERT or SELECT")
	case slices.Contains(transactionWords, verb):
		return refusal("25000", "each call is a transaction of its own, so its query cannot begin with %s", strings.ToUpper(verb))
	case once && driver == MySQL && !slices.Contains(slices.Concat(changingWords, []string{"select", "with", "call"}), verb):
		return refusal("25000", "MySQL may commit %s by itself, so it cannot be exactly_once", strings.ToUpper(verb))
	}
	return nil
}

// firstWord returns it in lower case, or "" if something else comes first.
func firstWord(driver Driver, statement string) string {
	rest := skipFiller(driver, statement, "(")
	after := strings.TrimLeftFunc(rest, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
	return strings.ToLower(rest[:len(rest)-len(after)])
}

// skipFiller passes over spaces, the given signs, and just what the driver's database takes for comments.
func skipFiller(driver Driver, text, signs string) string {
	lineEnds := "\n"
	if driver == Postgres {
		lineEnds = "\r\n"
	}
	for {
		text = strings.TrimLeft(text, " \t\r\n\f"+signs)
		switch {
		case strings.HasPrefix(text, "--"), driver == MySQL && strings.HasPrefix(text, "#"):
			end := strings.IndexAny(text, lineEnds)
			if end < 0 {
				return ""
			}
			text = text[end:]
		case driver == MySQL && (strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!")): // MySQL runs these
			return text
		case strings.HasPrefix(text, "/*"):
			text = skipComment(text[2:], driver == Postgres)
		default:
			return text
		}
	}
}

func skipComment(text string, nests bool) string {
	for depth := 1; depth > 0 && text != ""; {
		switch {
		case strings.HasPrefix(text, "*/"):
			depth, text = depth-1, text[2:]
		case nests && strings.HasPrefix(text, "/*"):
			depth, text = depth+1, text[2:]
		default:
			text = text[1:]
		}
	}
	return text
}
