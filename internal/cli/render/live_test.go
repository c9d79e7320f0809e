package render

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAScreenFitsEveryWindow(t *testing.T) {
	controls := regexp.MustCompile(`\x1b\[[?\d]*[a-zA-Z]`)
	rows := slices.Repeat([]Row{{{Text: "an-id"}, Status("stuck"), {Text: ""}, {Text: "é\n\x1b[2J" + strings.Repeat("long ", 9)}}}, 6)
	draw := func(width, height int) []string {
		var out strings.Builder
		screen := Screen{Printer{Out: &out, Coloured: true}, width, height}
		if err := screen.Draw(Cell{Text: "A title of some length"}, []string{"ID", "STATUS", "HOME", "WHY"}, rows, Cell{Text: "more"}); err != nil {
			t.Fatal(err)
		}
		return strings.Split(controls.ReplaceAllString(out.String(), ""), "\n")
	}
	for width := 1; width < 90; width++ {
		for height := 2; height < 12; height++ {
			lines := draw(width, height)
			if len(lines) > height || slices.ContainsFunc(lines, func(line string) bool { return utf8.RuneCountInString(line) > width }) {
				t.Fatalf("%d by %d: %q", width, height, lines)
			}
		}
	}
	want := []string{"A title of some length", "ID     STATUS  HOME  WHY", `an-id  stuck         é\n\x1b[2Jl…`, "more", ""}
	if got := draw(33, 5); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
