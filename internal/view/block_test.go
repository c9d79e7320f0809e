package view

import (
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/source"
)

func TestWhatAViewCannotDoIsRefusedByNameAndPlace(t *testing.T) {
	const two = "SELECT a.x FROM s.a JOIN s.b ON a.x = b.x "
	for _, c := range []struct{ query, words, at string }{
		{"SELECT DISTINCT x FROM s.a", "DISTINCT", "DISTINCT"},
		{"SELECT x FROM s.a WHERE y = 'group by'\n  group  by x", "GROUP BY", "group  by x"},
		{"SELECT x FROM s.a ORDER BY x", "ORDER BY", "ORDER"},
		{"SELECT x FROM s.a LIMIT 1", "LIMIT", "LIMIT"},
		{"SELECT x, count(*) FROM s.a", "COUNT", "count"},
		{"SELECT rank() OVER () FROM s.a", "window function RANK", "rank"},
		{"SELECT x FROM s.a\n  WHERE 'é' = lower(y)", "function LOWER", "lower"},
		{"SELECT x + 1 FROM s.a", "operator +", "x + 1"},
		{"SELECT x FROM s.a WHERE x || y = 'z'", "CONCAT", "x ||"},
		{"SELECT 1 FROM s.a", "constant", "1"},
		{"SELECT x::text FROM s.a", "CAST", "::"},
		{"SELECT CASE WHEN x THEN 1 END FROM s.a", "CASE", "CASE"},
		{"SELECT x FROM s.a UNION SELECT x FROM s.b", "UNION", "UNION"},
		{"WITH w AS (SELECT x FROM s.a) SELECT x FROM w", "WITH", "WITH"},
		{"SELECT x FROM s.a WHERE x IN (SELECT x FROM s.b)", "subquery", ""},
		{"SELECT x FROM (SELECT x FROM s.a) t", "subquery", "(SELECT"},
		{"SELECT x FROM s.a FULL JOIN s.b ON a.x = b.x", "FULL JOIN", "FULL"},
		{"SELECT x FROM s.a RIGHT JOIN s.b ON a.x = b.x", "RIGHT JOIN", "RIGHT"},
		{"SELECT x FROM s.a NATURAL JOIN s.b", "NATURAL", "NATURAL"},
		{"SELECT x FROM s.a CROSS JOIN s.b", "CROSS JOIN", "s.b"},
		{"SELECT x FROM s.a JOIN s.b ON a.x < b.x", "without an equation", "s.b"},
		{"SELECT x FROM s.a JOIN s.b ON a.x = b.x OR a.y = b.y", "without an equation", "s.b"},
		{two + "LEFT JOIN s.c ON c.x = a.x AND c.y > b.y", "anything but =", "c.y"},
		{"SELECT x FROM s.a LEFT JOIN (s.b JOIN s.c ON b.x = c.x) ON a.x = b.x", "nested join", "s.b"},
		{two + "WHERE c.x = 1", "No table is called c", "c.x"},
		{two + "JOIN s.b ON a.x = b.y", "Two tables are called b", "s.b"},
		{"SELECT a.x, b.x FROM s.a JOIN s.b ON a.x = b.x", "Two columns are called x", "b.x FROM"},
		{"SELECT x FROM lifts", "SOURCE.lifts", "lifts"},
		{"SELECT x FROM s.a WHERE x = ?", "parameter", "?"},
		{"SELECT x FROM s.a /*! WHERE x = 1 */", "comment", "/*!"},
		{"SELECT x\n  FORM s.a", "syntax error", "s.a"},
		{"SELECT x FROM", "ends too early", ""},
		{"DELETE FROM s.a", "not DELETE", "DELETE"},
		{"SELECT x FROM s.a; SELECT x FROM s.b", "one SELECT", ";"},
		{"", "one SELECT", ""},
		{"SELECT x FROM s.a WHERE x = 0." + strings.Repeat("1", 200), "digits", ""},
	} {
		text := "view \"v\" {\n  query = <<-SQL\n    " + strings.ReplaceAll(c.query, "\n", "\n    ") + "\n  SQL\n}\n"
		file, _ := source.Parse("v.hcl", "", []byte(text))
		blocks, diags := Decode([]*source.File{file})
		if len(blocks) > 0 || len(diags) != 1 {
			t.Errorf("%s: got %v", c.query, diags)
		} else if at := text[diags[0].Subject.Start.Byte:]; !strings.Contains(diags[0].Detail, c.words) || !strings.HasPrefix(at, c.at) {
			t.Errorf("%s: got %q at %.20q, want %q at %q", c.query, diags[0].Detail, at, c.words, c.at)
		}
	}
}
