// Package export writes readings for spreadsheets and for people.
package export

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"tendril/hub/history"
)

// CSV writes points as rows. Its columns are the same for samples and for buckets.
type CSV struct {
	rows   *csv.Writer
	headed bool
}

// NewCSV returns a sheet that has written nothing yet.
func NewCSV(w io.Writer) *CSV { return &CSV{rows: csv.NewWriter(w)} }

// Empty reports whether nothing has been written.
func (c *CSV) Empty() bool { return !c.headed }

func (c *CSV) head() {
	if !c.headed {
		c.headed = true
		// The writer keeps an error, for the next row or Close to return.
		_ = c.rows.Write([]string{"time", "name", "value", "unit", "min", "max", "count", "seconds", "estimated"})
	}
}

// Write adds a row. A value that was unavailable is an empty cell.
func (c *CSV) Write(p history.Point) error {
	c.head()
	var low, high, count, seconds, estimated any
	if p.Min != nil && p.Max != nil {
		low, high = *p.Min, *p.Max
	}
	if p.Count > 0 {
		count, seconds = p.Count, p.Seconds
	}
	if p.Estimated {
		estimated = true
	}
	row := []string{p.Time.UTC().Format("2006-01-02T15:04:05.000Z")}
	for _, value := range []any{p.Name, p.Value, p.Unit, low, high, count, seconds, estimated} {
		row = append(row, cell(value))
	}
	return c.rows.Write(row)
}

// Close writes what is left, which is at least the header.
func (c *CSV) Close() error {
	c.head()
	c.rows.Flush()
	return c.rows.Error()
}

func cell(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case float64:
		return number(v)
	case string:
		return defuse(v)
	}
	return fmt.Sprint(value)
}

// defuse puts an apostrophe wherever a device's text could begin a formula: at its
// start, and after whatever a spreadsheet in another locale may split cells at.
func defuse(text string) string {
	if _, err := strconv.ParseFloat(text, 64); err == nil && !strings.ContainsFunc(text, unicode.IsLetter) {
		return text
	}
	var safe strings.Builder
	atStart := true
	for _, r := range text {
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) {
			safe.WriteByte('\'')
		}
		atStart = strings.ContainsRune(";\t\r\n", r) || atStart && (unicode.IsSpace(r) || r == '"')
		if unicode.IsControl(r) && !unicode.IsSpace(r) {
			r = unicode.ReplacementChar // the sheet may be printed to a terminal
		}
		safe.WriteRune(r)
	}
	return safe.String()
}
