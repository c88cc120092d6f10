package jinja_test

import (
	"strings"
	"testing"

	"tendril/internal/mqttlink"
	"tendril/sensors/mqtt/jinja"
)

const payload = `{"n":7,"f":21.456,"s":"a_b","zero":0,"null":null,"on":true,"list":[{"id":0},2,3],"map":{"k:0":"v"},"hex":"ff"}`

func render(source, payload string) (string, error) {
	template, err := jinja.Compile(source)
	if err != nil {
		return "", err
	}
	vars := jinja.Vars{"value": payload}
	if vars["value_json"], err = (&mqttlink.Message{Payload: []byte(payload)}).JSON(); err != nil {
		vars["value_json"] = err
	}
	return template.Render(vars)
}

func TestRendersAsHomeAssistantDoes(t *testing.T) {
	for _, test := range [][2]string{
		{`{{ value_json.n }} {{ value_json.f }} {{ value_json.null }} {{ value_json.on }}`, `7 21.456 None True`},
		{`{{ value_json.map["k:0"] }}{{ value_json.list.0.id }}{{ value_json.list[-1] }}`, `v03`},
		{`{{ value_json.n / 2 }} {{ value_json.n // 2 }} {{ -7 % 3 }} {{ 2 ** 3 }} {{ 0.5 * 100 }}`, `3.5 3 2 8 50.0`},
		{`{{ value_json.f | round(1) }} {{ value_json.f | round }} {{ 2.5 | round(0) }} {{ 1.21 | round(1, 'ceil') }}`, `21.5 21 2 1.3`},
		{`{{ value_json.n | float * 2 + value_json.f | int }}`, `35.0`},
		{`{{ 10 - value_json.n | float / 2 }} {{ 100 * value_json.f | round(1) }}`, `6.5 2150.0`},
		{`{{ value_json.s | float(1.5) }} {{ value_json.hex | int(base=16) }} {{ int("3.9") }} {{ value_json.null | int(4) }}`, `1.5 255 3 4`},
		{`{{ 'a' if value_json.zero else 'b' if value_json.on else 'c' }}`, `b`},
		{`{{ (1 if value_json.x is defined else 2) * 3 }}{{ 9 if value_json.zero }}`, `6`},
		{`{{ value_json.x.y if 'x' in value_json else None }}`, `None`},
		{`{% set v = 1 if value_json.on else 2 %}{% if v == 1 and not value_json.zero %}y{% elif v %}m{% else %}n{% endif %}`, `y`},
		{`{{ value_json.x | default('d') }} {{ value_json.null | default('d') }} {{ value_json.zero | default(5, true) }}`, `d None 5`},
		{`{{ value_json.null is defined }} {{ value_json.null is none }} {{ value_json.x is none }} {{ value_json.null == none }}`, `True True False True`},
		{`{{ 'ON' if value_json.x else 'OFF' }} {{ value_json.x == 'a' }} {{ 'q' not in value_json }} {{ value_json.n is not none }}`, `OFF False True True`},
		{`{{ {0: 'off', 7: 'high', None: 'x'}[value_json.n] }} {{ {'a': 1}[value_json.s] | default('None') }}`, `high None`},
		{`{{ value_json.get('x', [1]) | length }} {{ value_json.get('x') }} {{ {'a_b': 2}.get(value_json.s) }}`, `1 None 2`},
		{`{{ value_json.s.split('_')[1].upper() }} {{ value_json.s[:1] ~ 1 }} {{ value_json.s | replace('_', '-') | upper }}`, `B a1 A-B`},
		{`{{ '%.1f' | format(value_json.f) }} {{ '%02x' % 10 }} {{ '{:.2f}'.format(value_json.f) }}`, `21.5 0a 21.46`},
		{`{{{"a": value_json.n}|to_json}} {{ ('{"b":2}' | from_json).b }} {{ value_json.on | lower }}`, `{"a":7} 2 true`},
		{`{{ value_json.s | regex_replace('(a)_(b)', '\\2\\1') }} {{ value_json.s | regex_findall_index('_(.)') }} {{ value_json.s is match('a') }}`, `ba b True`},
		{`{{ 'x12' | regex_findall_index('\d+') }} {{ value_json.f | is_number }}`, `12 True`},
		{`{% set ns = namespace(t=0) %}{% for i in range(5) if i != 1 %}{% if i == 4 %}{% break %}{% endif %}{% set ns.t = ns.t + i %}{% endfor %}{{ ns.t }}`, `5`},
		{`{% for k, v in value_json.map.items() %}{{ loop.index }}{{ k }}={{ v }}{% endfor %}`, `1k:0=v`},
		{`{{ iif(value_json.on, 'x', 'y') }} {{ min(3, value_json.n) }} {{ [1, 9] | max }} {{ 6 | bitwise_and(3) }} {{ 'on' | bool }}`, `x 3 9 2 True`},
		{`{{ 86400 | timestamp_utc }} {{ as_timestamp('1970-01-01T00:01:00Z') }}`, `1970-01-02T00:00:00+00:00 60.0`},
		{`{{ [3, 1, 2] | sort | map('string') | join('-') }} {{ [1, 2.5] | sum }} {{ ','.join(['a', 'b']) }} {{ ' x ' | trim }}{{ 'abcd'[-3:-1] }}`, `1-2-3 3.5 a,b xbc`},
		{`{{ [{'a': 1}, {'a': 5}] | selectattr('a', 'gt', 2) | map(attribute='a') | first }} {{ [0, 4] | select | list }} {{ '{} {:02d}%'.format('n', 3) }}`, `5 [4] n 03%`},
		{`a  {%- if value_json.n > 5 -%}  b  {%- endif %} {# note #}{{- 'c' if true else 'd' -}} e`, `ab ce`},
		{`{{ value_json.n | int > 5 }} {{ value_json.s | length == 3 and value_json.n in [7, 8] }} {{ -value_json.n | abs }}`, `True True 7`},
		{`{{ 1 < value_json.n < 5 }} {{ 5 < value_json.n <= 7 }} {{ not 1 < 7 < 5 }} {{ (1 > 7) < 5 }} {{ 1 < (2 + 1) < 2 }}`, `False True True True False`},
		{`{{ value_json.s | truncate(254, True, '', 0) }} {{ 'one two three four' | truncate(12) }} {{ 'abcdef' | truncate(3, True, '', 0) }}`, `a_b one two... abc`},
		{`{{ {'in': 1}.in }} {{ {'if': 2}.if if true else 0 }} {{ [[3, 4]].0.1 }}`, `1 2 4`},
		{`{{ {'a': 1, 'b': 2, }.b }} {{ value_json.s | contains('_') }}`, `2 True`},
		{`{{ value_json.n if value_json.n is defined else states(entity_id) }}`, `7`},
		{`{% set l = [{'a': {'b': 12}}, {'a': {'b': 3}}] %}{{ l | sort(attribute='a.b') | join(',', attribute='a.b') }} {{ (l | max(attribute='a.b')).a.b }} {{ l | sum(attribute='a.b') }}`, `3,12 12 15`},
		{`{{ [1, 3, 2] | sort(reverse=true) }} {{ [{}] | map(attribute='a', default=1) | list }} {{ [1, 2] | average }} {{ ['a', 'b'].index('b') }} {{ 'ab' | reverse }}`, `[3, 2, 1] [1] 1.5 1 ba`},
		{`{% set a, b = value_json.s.split('_') %}{{ '{1}{0:s}{c:.1f}'.format(a, b, c=2) }} {{ 'a-b_c' | title }} {{ 'a_b'.title() }} {{ '7'.zfill(3) }}`, `ba2.0 A-B_c A_B 007`},
		{`{{ value_json.n is divisibleby 7 }} {{ value_json.on is sameas true }} {{ value_json.n | clamp(0, 5) }} {{ pi | round(2) }}`, `True True 5.0 3.14`},
		{`{{ (as_datetime(100000) - timedelta(minutes=1)).isoformat() }} {{ timedelta(seconds=90061) }} {{ 61 | timestamp_custom('%H:%M:%S', false) }}`, `1970-01-02T03:45:40+00:00 1 day, 1:01:01 00:01:01`},
		{`{{ strptime('02.01.1970 +01:00', '%d.%m.%Y %z').timestamp() }} {{ as_timestamp('1970-01-01T01:00:05+0100') }}`, `82800.0 5.0`},
	} {
		if got, err := render(test[0], payload); err != nil || got != test[1] {
			t.Errorf("%s = %q, %v; want %q", test[0], got, err, test[1])
		}
	}
}

func TestFailsWithTheCause(t *testing.T) {
	for _, test := range [][3]string{
		{`{{ value_json.x }}`, payload, `lacks "x"`},
		{`{{ value_json.x * 10 }}`, payload, `lacks "x"`},
		{`{{ value_json.x | float(0) }}`, payload, `lacks "x"`},
		{`{{ value_json.x | is_defined }}`, payload, `lacks "x"`},
		{`{{ 1 if value_json.x.y else 0 }}`, payload, `lacks "x"`},
		{`{{ value_json.x.y if true else 0 }}`, payload, `lacks "x"`},
		{`{{ value_json.null * 10 }}`, payload, `cannot work out`},
		{`{{ value_json.s | float }}`, payload, `not a number`},
		{`{{ value_json.n }}`, `{"n":1} junk`, `not JSON`},
		{`{{ states('sensor.x') }}`, payload, `no function "states"`},
		{`{{ value | nonsense }}`, payload, `no filter "nonsense"`},
		{`{% include "other" %}`, payload, `not supported`},
		{`{{ value_json.`, payload, `not supported`},
		{`{% set value_json.n = 1 %}`, payload, `namespace`},
		{`{{ 'x' * 2000000000 }}`, payload, `too much work`},
		{`{{ 'x' * 20000 }}`, payload, `output is over`},
		{`{{ '%99999999d' % 1 }}`, payload, `widths`},
		{`{% for a in range(999) %}{% for b in range(999) %}{% endfor %}{% endfor %}`, payload, `too much work`},
		{`{% set n = namespace(a=1) %}{% for i in range(99) %}{% set n.a = [n.a, n.a] %}{% endfor %}`, payload, `too much work`},
		{`{% set n = namespace() %}{% set n.a = n %}{{ n }}`, payload, `too much work`},
	} {
		if got, err := render(test[0], test[1]); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%s = %q, %v; want an error with %q", test[0], got, err, test[2])
		}
	}
}

func FuzzOutputIsBounded(f *testing.F) {
	f.Add(`{% for k, v in value_json.items() if k %}{{ (v if v else {'a': [k]}) | to_json ~ '\d' }}{% endfor %}{# c #}`)
	f.Add(`{% set a = value_json.s.split('_')[-1:] %}{% if a is not none %}{{ '%s' % a[0] }}{% elif 1 %}{% else %}{% endif %}`)
	f.Fuzz(func(t *testing.T, source string) {
		if got, _ := render(source, payload); len(got) > jinja.MaxOutput {
			t.Errorf("%q gave %d bytes", source, len(got))
		}
	})
}
