package history

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"tendril/hub/history"
	"tendril/hub/history/export"
)

// trendPoints is the most buckets that show how one reading went.
const trendPoints = 13

// readings gives a line for each reading, and the trend of those that were asked for by name.
func (r *report) readings(ctx context.Context, typed []string) error {
	names, err := r.past.Resolve(ctx, r.node, typed)
	if err != nil {
		return err
	}
	step, err := history.StepFor(r.span, trendPoints)
	if err != nil {
		return err
	}
	buckets, step, err := r.past.Buckets(ctx, history.Query{Node: r.node.Name, Names: names, Span: r.span}, step)
	if err != nil {
		return err
	}
	byName := map[string][]history.Bucket{}
	for _, name := range names {
		byName[name] = nil
	}
	for _, b := range buckets {
		byName[b.Name] = append(byName[b.Name], b)
	}
	if len(byName) == 0 {
		r.line("No readings.")
	}
	units := history.Units(r.node.Manifest)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		r.line("%s: %s", name, r.sumUp(byName[name], fmt.Sprintf("%.16s", units[name])))
	}
	for _, name := range names {
		if len(byName[name]) > 1 {
			r.line("%s by %s (stretches without data are left out):", name, history.FormatPeriod(step))
			for _, b := range byName[name] {
				r.line("  %s %s", r.when(b.Start), trend(b))
			}
		}
	}
	return nil
}

func (r *report) sumUp(buckets []history.Bucket, unit string) string {
	var all history.Bucket
	for _, b := range buckets {
		all.Merge(b)
	}
	if all.Count == 0 {
		return "no data"
	}
	text := fmt.Sprintf("last %s at %s, %d samples", brief(all.Last, unit), r.when(all.LastAt), all.Count)
	if _, isBool := all.Last.(bool); isBool {
		text = fmt.Sprintf("true in %.3g%% of samples, %s", 100*all.Mean, text)
	} else if all.Numbers > 0 {
		text = fmt.Sprintf("min %s at %s, max %s at %s, mean %s, %s",
			export.Short(all.Min), r.when(all.MinAt), export.Short(all.Max), r.when(all.MaxAt), export.Short(all.Mean), text)
	}
	if all.Estimated {
		text += " (some times are estimates)"
	}
	return text
}

func trend(b history.Bucket) string {
	if b.Numbers == 0 {
		return brief(b.Last, "")
	}
	return fmt.Sprintf("%s (%s to %s)", export.Short(b.Mean), export.Short(b.Min), export.Short(b.Max))
}

func brief(value any, unit string) string {
	if text, isText := value.(string); isText {
		value = fmt.Sprintf("%.80s", text)
	}
	return export.Quantity(value, unit)
}
