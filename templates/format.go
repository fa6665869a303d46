package templates

import (
	"context"
	"fmt"
	"strings"
	"time"

	"tidemark/internal/i18n"
	"tidemark/internal/monitor"
)

// unknown stands where a figure is not known. It is never a zero.
const unknown = "—"

func count(ctx context.Context, n int64) string { return viewer(ctx).Language.Count(n) }

// lagText shows a partial total as a lower bound.
func lagText(ctx context.Context, lag *int64, partial bool) string {
	switch {
	case lag == nil:
		return unknown
	case partial:
		return "≥ " + count(ctx, *lag)
	}
	return count(ctx, *lag)
}

func latestRate(ctx context.Context, bus monitor.BusReport) string {
	points := bus.Throughput()
	if _, current := bus.Latest(); !current || len(points) == 0 {
		return unknown
	}
	return viewer(ctx).Language.Rate(points[len(points)-1].Value)
}

func localTime(ctx context.Context, at time.Time) string {
	layout := time.DateTime
	if viewer(ctx).Language == i18n.Russian {
		layout = "02.01.2006 15:04:05"
	}
	return at.In(viewer(ctx).Zone).Format(layout)
}

func span(ctx context.Context, d time.Duration) string {
	switch {
	case d < time.Minute:
		return t(ctx, "%v s", int(d.Seconds()))
	case d < time.Hour:
		return t(ctx, "%v min", int(d.Minutes()))
	case d < 48*time.Hour:
		return t(ctx, "%v h", int(d.Hours()))
	}
	return t(ctx, "%v d", int(d.Hours()/24))
}

func relative(ctx context.Context, at time.Time) string {
	switch age := time.Since(at); {
	case age < -time.Second:
		return t(ctx, "in %v", span(ctx, -age))
	case age < 3*time.Second:
		return t(ctx, "just now")
	default:
		return t(ctx, "%v ago", span(ctx, age))
	}
}

// The sparkline's coordinate space.
const plotWidth, plotHeight = 100, 30

// plot lays points out from zero up, and returns them as a line and as the area under it.
func plot(points []monitor.Point) (line, area string) {
	if len(points) < 2 {
		return "", ""
	}
	top := 1.0
	for _, p := range points {
		top = max(top, p.Value)
	}
	first, width := points[0].At, points[len(points)-1].At.Sub(points[0].At).Seconds()
	var coordinates strings.Builder
	for _, p := range points {
		fmt.Fprintf(&coordinates, "%.1f,%.1f ", plotWidth*p.At.Sub(first).Seconds()/width, plotHeight*(1-p.Value/top))
	}
	line = coordinates.String()
	return line, fmt.Sprintf("%s%d,%d 0,%[3]d", line, plotWidth, plotHeight)
}

func zoneNote(ctx context.Context) string { return t(ctx, "Times are in %v", viewer(ctx).Zone) }
