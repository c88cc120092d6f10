package lines

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"tendril/internal/lazy"
)

// Layout is the config's keys for what a device's lines look like.
type Layout struct {
	// Format is plain, csv or json.
	Format string `json:"format"`
	// Prefix picks the lines that are meant, and is cut off them.
	Prefix    string `json:"prefix"`
	Separator string `json:"separator"`
	Columns   int    `json:"columns"`
	// Decimal is the decimal mark.
	Decimal string `json:"decimal"`
	// Silence is how long a value counts once no line renews it.
	Silence time.Duration `json:"silence"`
	// Quantity describes the one field of a device that lists none.
	Quantity
}

func (l *Layout) resolve(fields []field) error {
	l.Format, l.Decimal, l.Silence = cmp.Or(l.Format, "plain"), cmp.Or(l.Decimal, "."), cmp.Or(l.Silence, 10*time.Second)
	switch {
	case !slices.Contains([]string{"plain", "csv", "json"}, l.Format):
		return fmt.Errorf("the format %.40q is not plain, csv or json", l.Format)
	case l.Format == "plain" && len(fields) > 1:
		return errors.New("a plain line holds one value; for several fields set the format to csv or json")
	case l.Decimal != "." && l.Decimal != ",":
		return errors.New(`the decimal mark is "." or ","`)
	case l.Silence < 0:
		return errors.New("silence cannot be negative")
	case l.Format != "csv" && (l.Separator != "" || l.Columns != 0):
		return errors.New("separator and columns need format: csv")
	}
	last := slices.MaxFunc(fields, func(a, b field) int { return a.Column - b.Column }).Column
	l.Separator, l.Columns = cmp.Or(l.Separator, ","), cmp.Or(l.Columns, last)
	if utf8.RuneCountInString(l.Separator) != 1 || strings.ContainsAny(l.Separator, "\"\r\n") {
		return fmt.Errorf(`the separator %.20q is not one character, such as ";", "\t" or " "`, l.Separator)
	} else if l.Columns < last {
		return fmt.Errorf("a field is in column %d of only %d", last, l.Columns)
	}
	return nil
}

// record gives the text that a line holds for a field, which is empty if none.
type record func(field) string

func (l *Layout) split(line string) (record, error) {
	switch l.Format {
	case "csv":
		return l.splitCSV(line)
	case "json":
		return l.splitJSON(line)
	default:
		return func(field) string { return line }, nil
	}
}

// splitCSV insists on the number of columns: two lines run together, or a
// decimal comma, would otherwise shift values into the wrong fields.
func (l *Layout) splitCSV(line string) (record, error) {
	cells, err := l.cells(line)
	if err != nil {
		return nil, err
	}
	if len(cells) < l.Columns || len(cells) > l.Columns && strings.Join(cells[l.Columns:], "") != "" {
		return nil, fmt.Errorf("it has %d columns, not %d; see the options separator and columns", len(cells), l.Columns)
	}
	return func(f field) string { return cells[f.Column-1] }, nil
}

func (l *Layout) cells(line string) ([]string, error) {
	if l.Separator == " " {
		return strings.Fields(line), nil
	}
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma, _ = utf8.DecodeRuneInString(l.Separator)
	reader.TrimLeadingSpace = l.Separator != "\t"
	return reader.Read()
}

// header reports whether line names every field, and if so whether any is not in
// its column. A header only ever checks the config: a port opened later misses it.
func (l *Layout) header(line string, fields []field) (is bool, mismatch error) {
	if l.Format != "csv" {
		return false, nil
	}
	cells, _ := l.cells(line) // a line that has none is no header
	for _, f := range fields {
		column := 1 + slices.IndexFunc(cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), f.Name) })
		if column == 0 {
			return false, nil
		} else if column != f.Column {
			mismatch = fmt.Errorf("the header has %s in column %d, not %d; set its column", f.Name, column, f.Column)
		}
	}
	return true, mismatch
}

// notFinite matches what Python, and many a board, prints although it is not JSON.
var notFinite = lazy.Regexp(`(?i)([:,\[]\s*)(-?(?:nan|infinity|inf))\b`)

func (l *Layout) splitJSON(line string) (record, error) {
	var document any
	if !json.Valid([]byte(line)) {
		line = notFinite().ReplaceAllString(line, `$1"$2"`)
	}
	if err := json.Unmarshal([]byte(line), &document); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	return func(f field) string {
		switch value := find(document, f.Key).(type) {
		case nil:
			return ""
		case float64:
			return strings.Replace(strconv.FormatFloat(value, 'f', -1, 64), ".", l.Decimal, 1)
		case string:
			return value
		default:
			text, _ := json.Marshal(value) // it has just been JSON
			return string(text)
		}
	}, nil
}

// find follows a path such as "probes.0.temp". A key that itself holds dots wins.
func find(value any, path string) any {
	step, rest, deeper := strings.Cut(path, ".")
	var next any
	switch value := value.(type) {
	case map[string]any:
		if whole, ok := value[path]; ok {
			return whole
		}
		next = value[step]
	case []any:
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(value) {
			next = value[i]
		}
	}
	if deeper {
		return find(next, rest)
	}
	return next
}
