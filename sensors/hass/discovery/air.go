package discovery

import (
	"math"

	"tendril/sensors/mqtt/entity"
)

func fan(b *builder) {
	b.add("", b.onOff(), b.from("state_topic", "state_value_template"), b.command())
	aspect := func(name string, c codec) {
		b.add(name, c, b.from(name+"_state_topic", name+"_value_template"), b.to(name+"_command_topic", name+"_command_template"))
	}
	// Speeds count from one above off, and any percentage but zero runs the fan.
	off := b.number("speed_range_min", 1) - 1
	speeds := b.number("speed_range_max", 100) - off
	aspect("percentage", ranged("%", 0, 100, func(level float64) any { return entity.Plain(math.Ceil(off + speeds*level/100)) }).
		reading(func(n float64) float64 { return max(math.Floor(100*(n-off)/speeds), 0) }).resetBy(b.text("payload_reset_percentage", "None")))
	aspect("preset_mode", oneOf(b.words("preset_modes")...).resetBy(b.text("payload_reset_preset_mode", "None")))
	aspect("direction", oneOf("forward", "reverse"))
	on, still := b.text("payload_oscillation_on", "oscillate_on"), b.text("payload_oscillation_off", "oscillate_off")
	aspect("oscillation", onOff(on, still, on, still))
}

func climate(b *builder) {
	aspect := func(name, key string, c codec) {
		in := b.from(key+"_state_topic", key+"_state_template", key+"_value_template", "value_template")
		b.add(name, c, in, b.to(key+"_command_topic", key+"_command_template"))
	}
	unit, least, most := "°C", 7.0, 35.0
	if b.text("temperature_unit", "C") == "F" {
		unit, least, most = "°F", 44.6, 95
	}
	asFloat := func(level float64) any { return level }
	degrees := ranged(unit, b.number("min_temp", least), b.number("max_temp", most), asFloat)
	humidity := ranged("%", b.number("min_humidity", 30), b.number("max_humidity", 99), entity.Plain)

	aspect("", "mode", oneOf(b.words("modes", "auto", "off", "cool", "heat", "dry", "fan_only")...))
	for _, name := range []string{"temperature", "temperature_low", "temperature_high"} {
		aspect(name, name, degrees)
	}
	aspect("humidity", "target_humidity", humidity)
	aspect("preset_mode", "preset_mode", oneOf(append(b.words("preset_modes"), "none")...))
	aspect("fan_mode", "fan_mode", oneOf(b.words("fan_modes", "auto", "low", "medium", "high")...))
	aspect("swing_mode", "swing_mode", oneOf(b.words("swing_modes", "on", "off")...))
	measured := func(name string, c codec) {
		b.add(name, c, b.from(name+"_topic", name+"_template", "value_template"), nil)
	}
	measured("current_temperature", degrees)
	measured("current_humidity", humidity)
	measured("action", oneOf())
}
