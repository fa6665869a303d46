package main

import (
	"fmt"
	"slices"
)

// series is one figure from each round.
type series []float64

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// String gives the median and the range.
func (s series) String() string {
	digits := 0
	for limit := 20.0; digits < 3 && s.median() < limit; limit /= 10 {
		digits++
	}
	return fmt.Sprintf("%.[1]*[2]f (%.[1]*[3]f to %.[1]*[4]f)", digits, s.median(), slices.Min(s), slices.Max(s))
}

func (b *bench) repeat(measure func() (float64, error)) (figures series, _ error) {
	for range b.rounds {
		figure, err := measure()
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure)
	}
	return figures, nil
}
