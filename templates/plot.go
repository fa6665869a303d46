package templates

import (
	"fmt"
	"math"
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/service/monitor"
)

// The coordinate space of charts.
const plotWidth, plotHeight = 100, 30

// axes are what a chart's edges stand for. Its bottom is zero.
type axes struct {
	from, until time.Time
	top         float64
}

// axesOf fits points, and rounds the top up so that it and its half are round numbers.
func axesOf(points []monitor.Point) axes {
	a := axes{top: 2}
	for i, p := range points {
		a.top = max(a.top, p.Value)
		a.until = p.At
		if i == 0 {
			a.from = p.At
		}
	}
	step := 2 * math.Pow(10, math.Floor(math.Log10(a.top/2)))
	a.top = math.Ceil(a.top/step) * step
	return a
}

func (a axes) x(at time.Time) float64 {
	return plotWidth * at.Sub(a.from).Seconds() / max(a.until.Sub(a.from).Seconds(), 1)
}

// plot returns points as a line, and as the area under it.
func (a axes) plot(points []monitor.Point) (line, area string) {
	if len(points) < 2 {
		return "", ""
	}
	var coordinates strings.Builder
	for _, p := range points {
		fmt.Fprintf(&coordinates, "%.2f,%.2f ", a.x(p.At), plotHeight*(1-p.Value/a.top))
	}
	line = coordinates.String()
	return line, fmt.Sprintf("%s%.2f,%d %.2f,%[3]d", line, a.x(points[len(points)-1].At), plotHeight, a.x(points[0].At))
}

// stretches cuts points wherever sampling had stopped, so that no line is drawn through what is not known.
func stretches(points []monitor.Point, longestGap time.Duration) (cut [][]monitor.Point) {
	first := 0
	for i, p := range points {
		if i == len(points)-1 || points[i+1].At.Sub(p.At) > longestGap {
			cut = append(cut, points[first:i+1])
			first = i + 1
		}
	}
	return cut
}

// Span is how far back the lag chart goes.
type Span struct {
	name     string
	Duration time.Duration
}

var chartSpans = []Span{{"", monitor.HistorySpan}, {"hour", time.Hour}, {"day", model.Day}}

// ChartSpan returns the span that an address names, or else the shortest.
func ChartSpan(name string) Span {
	for _, span := range chartSpans {
		if span.name == name {
			return span
		}
	}
	return chartSpans[0]
}
