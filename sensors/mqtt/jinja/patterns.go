package jinja

import "regexp"

func patternFilters() map[string]operation {
	group := regexp.MustCompile(`\\(\d)`)
	return map[string]operation{
		"regex_search":  onPattern(1, func(c call, re *regexp.Regexp) (any, error) { return re.MatchString(c.in.String()), nil }),
		"regex_match":   onPattern(1, func(c call, re *regexp.Regexp) (any, error) { return startsWith(re, c.in.String()), nil }),
		"regex_findall": onPattern(1, func(c call, re *regexp.Regexp) (any, error) { return findAll(re, c.in.String()), nil }),
		"regex_findall_index": onPattern(2, func(c call, re *regexp.Regexp) (any, error) {
			return c.item(wrap(findAll(re, c.in.String())), orValue(c.arg(1, "index"), 0))
		}),
		"regex_replace": onPattern(2, func(c call, re *regexp.Regexp) (any, error) {
			in, with := c.in.String(), orValue(c.arg(1, "replace"), "").String()
			if err := c.afford(len(in)+1, len(with)); err != nil {
				return nil, err
			}
			return re.ReplaceAllString(in, group.ReplaceAllString(with, "$${$1}")), nil
		}),
	}
}

func orValue(given *object, fallback any) *object {
	if given == nil {
		return wrap(fallback)
	}
	return given
}

// onPattern makes a filter whose ignorecase is the argument at that place.
func onPattern(ignoreCase int, apply func(call, *regexp.Regexp) (any, error)) operation {
	return func(c call) (any, error) {
		pattern := orValue(c.arg(0, "find"), "").String()
		if orValue(c.arg(ignoreCase, "ignorecase"), false).isTrue() {
			pattern = "(?i)" + pattern
		}
		if err := c.afford(len(c.in.String())+stepCost, len(pattern)); err != nil {
			return nil, err
		}
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, err
		}
		return apply(c, re)
	}
}

func startsWith(re *regexp.Regexp, text string) bool {
	at := re.FindStringIndex(text)
	return at != nil && at[0] == 0
}

// findAll is Python's: each match is its only group, its list of groups, or itself.
func findAll(re *regexp.Regexp, text string) []any {
	found := []any{}
	for _, match := range re.FindAllStringSubmatch(text, -1) {
		if len(match) > 2 {
			found = append(found, listOf(match[1:]).held)
		} else {
			found = append(found, match[len(match)-1])
		}
	}
	return found
}
