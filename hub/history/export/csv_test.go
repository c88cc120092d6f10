package export

import (
	"encoding/csv"
	"strings"
	"testing"

	"tendril/hub/history"
)

func TestCellsAreNeverFormulas(t *testing.T) {
	for value, want := range map[any]string{
		-4.5: "-4.5", 12345678.0: "12345678", "-4.5": "-4.5", true: "true", nil: "", "a-b, \"c\"": "a-b, \"c\"",
		"=1+1": "'=1+1", "-1+A1": "'-1+A1", "+inf": "'+inf", " @SUM(A1)": " '@SUM(A1)", "a;=1": "a;'=1", "a\n=1": "a\n'=1", "\x1b[2J": "\ufffd[2J",
	} {
		var text strings.Builder
		sheet := NewCSV(&text)
		if sheet.Write(history.Point{Name: "a.value", Value: value, Unit: "=x"}) != nil || sheet.Close() != nil {
			t.Fatal("cannot write")
		}
		rows, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
		if err != nil || len(rows) != 2 || rows[1][2] != want || rows[1][3] != "'=x" {
			t.Errorf("%q became %q, %v", value, rows, err)
		}
	}
}
