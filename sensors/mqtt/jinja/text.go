package jinja

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

func textFilters() map[string]operation {
	// The patterns admit no width or precision over two digits.
	percent, braces := regexp.MustCompile(`%()([-+ #0]?\d{0,2}(?:\.\d\d?)?)([dixXofeEgs%])?`), regexp.MustCompile(`\{(\w*)(?::([-+ #0]?\d{0,2}(?:\.\d\d?)?)([dxXobfeEgs])?)?\}|\{`)
	all := map[string]operation{
		"string": func(c call) (any, error) { return c.in.String(), nil },
		"format": format(percent), ".format": format(braces), "replace": replace, ".replace": replace,
		"truncate": truncate, ".title": func(c call) (any, error) { return title(c.in.String(), unicode.IsLetter), nil },
		"title": func(c call) (any, error) {
			return title(c.in.String(), func(r rune) bool { return !unicode.IsSpace(r) && !strings.ContainsRune("-({[<", r) }), nil
		},
		".zfill": func(c call) (any, error) {
			return fmt.Sprintf("%0*s", min(max(c.First().Integer(), 0), 99), c.in.String()), nil
		},
		".join": func(c call) (any, error) { return c.operations["join"](c.with(c.First(), c.in)) },
	}
	for name, change := range map[string]func(string) string{"lower": strings.ToLower, "upper": strings.ToUpper, "capitalize": capitalize} {
		all[name] = func(c call) (any, error) { return change(c.in.String()), nil }
		all["."+name] = all[name]
	}
	for name, trim := range map[string]func(string, string) string{"trim": strings.Trim, ".strip": strings.Trim, ".lstrip": strings.TrimLeft, ".rstrip": strings.TrimRight} {
		all[name] = func(c call) (any, error) {
			return trim(c.in.String(), orValue(c.arg(0, "chars"), " \t\r\n").String()), nil
		}
	}
	all[".startswith"], all[".endswith"] = withText(strings.HasPrefix), withText(strings.HasSuffix)
	all[".removeprefix"], all[".removesuffix"] = withText(strings.TrimPrefix), withText(strings.TrimSuffix)
	all[".find"], all[".count"], all[".split"] = withText(strings.Index), withText(strings.Count), split
	all[".isdigit"] = func(c call) (any, error) {
		return c.in.isTrue() && strings.Trim(c.in.String(), "0123456789") == "", nil
	}
	return all
}

// withText makes a method that takes one more text.
func withText[T any](method func(string, string) T) operation {
	return func(c call) (any, error) {
		if !c.in.isString() || !c.First().isString() {
			return nil, fmt.Errorf("%.40q and %.40q are not both text", c.in, c.First())
		}
		return method(c.in.String(), c.First().String()), nil
	}
}

func split(c call) (any, error) {
	if c.First().isNil() {
		return strings.Fields(c.in.String()), nil
	}
	return strings.SplitN(c.in.String(), c.First().String(), orValue(c.arg(1, "maxsplit"), -2).Integer()+1), nil
}

func capitalize(text string) string {
	_, first := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:first]) + strings.ToLower(text[first:])
}

func title(text string, inWord func(rune) bool) string {
	within := false
	return strings.Map(func(r rune) rune {
		starts := !within
		if within = inWord(r); starts {
			return unicode.ToUpper(r)
		}
		return unicode.ToLower(r)
	}, text)
}

func truncate(c call) (any, error) {
	length, end := orValue(c.arg(0, "length"), 255).Integer(), orValue(c.arg(2, "end"), "...")
	whole := wrap(c.in.String())
	if whole.Len() <= length+orValue(c.arg(3, "leeway"), 5).Integer() {
		return whole, nil
	}
	kept := whole.Slice(0, length-end.Len()).String()
	if space := strings.LastIndex(kept, " "); space >= 0 && !orValue(c.arg(1, "killwords"), false).isTrue() {
		kept = kept[:space]
	}
	return kept + end.String(), nil
}

func replace(c call) (any, error) {
	in, with := c.in.String(), orValue(c.arg(1, "new"), "").String()
	if err := c.afford(len(in)+1, len(with)); err != nil {
		return nil, err
	}
	return strings.Replace(in, c.First().String(), with, orValue(c.arg(2, "count"), -1).Integer()), nil
}

// format fills each place, whose groups are its name, its flags and its verb. One
// without a name takes the next argument.
func format(place *regexp.Regexp) operation {
	return func(c call) (any, error) {
		next, err := 0, c.need(c.Args...)
		text := place.ReplaceAllStringFunc(c.in.String(), func(found string) string {
			if found == "%%" {
				return "%"
			}
			parts := place.FindStringSubmatch(found)
			arg := c.KwArgs[parts[1]]
			if parts[1] == "" {
				arg, next = c.arg(next, ""), next+1
			} else if i, notNumber := strconv.Atoi(parts[1]); notNumber == nil {
				arg = c.arg(i, "")
			}
			if arg == nil || parts[3] == "" && !strings.HasSuffix(found, "}") {
				err = errors.New("a format lacks a value, or has widths over 99")
				return ""
			} else if err = cmp.Or(err, c.need(arg), c.weigh(arg, 0)); err != nil { // it may fill many places
				return ""
			}
			filled, failure := formatOne(arg, parts[2], parts[3])
			err = errors.Join(err, failure)
			return filled
		})
		return text, err
	}
}

func formatOne(arg *object, flags, verb string) (string, error) {
	if verb == "" || verb == "s" {
		return fmt.Sprintf("%"+flags+"s", arg.String()), nil
	}
	n, err := toNumber(arg)
	if strings.ContainsAny(verb, "feEg") {
		return fmt.Sprintf("%"+flags+verb, n), err
	}
	return fmt.Sprintf("%"+flags+strings.Replace(verb, "i", "d", 1), int64(n)), err
}
