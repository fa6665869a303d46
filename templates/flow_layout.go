package templates

// A lane stretches with the page, and its text must not. So everything across is in per cent of the lane's width,
// and everything down is in pixels. Each lane is laid out twice, and the style sheet shows the one that fits.

import (
	"cmp"
	"fmt"
)

const (
	spokeHeight = 44
	spokePitch  = spokeHeight + 8
	hubHeight   = 72
)

type point struct{ x, y int }

type box struct {
	point
	width, height int
}

func percent(n int) string { return fmt.Sprint(n, "%") }

// drawing is a lane with a place for each part.
type drawing struct {
	class     string
	height    int
	hub       box
	kafka, db []placedSpoke
}

type placedSpoke struct {
	spoke
	box  box
	path string
	// mark is where the link's trouble is shown, and label where its rate is, unless hasLabel is false.
	mark, label point
	hasLabel    bool
	// arrow is the end that messages go to, and heading is their direction there, in degrees clockwise from right.
	arrow   point
	heading int
}

// place starts a spoke of a side. Links that share a rate show it once.
func (s side) place(i int, at box) placedSpoke {
	placed := placedSpoke{spoke: s.spokes[i], box: at, hasLabel: s.sharedRate == nil || i == 0}
	placed.Rate = cmp.Or(s.sharedRate, placed.Rate)
	return placed
}

func (s side) sharesRate() bool { return s.sharedRate != nil && len(s.spokes) > 1 }

func (s side) height() int { return max(len(s.spokes)*spokePitch-(spokePitch-spokeHeight), 0) }

// wide puts Kafka on the left of the bus, and the database on its right.
func (l lane) wide() drawing {
	const spokeWidth, linkWidth = 22, 12
	d := drawing{class: "wide", height: max(hubHeight, l.kafka.height(), l.db.height())}
	d.hub = box{point{spokeWidth + linkWidth, (d.height - hubHeight) / 2}, 100 - 2*(spokeWidth+linkWidth), hubHeight}
	// The links leave their nodes at edge, and go towards the bus in the direction of step.
	arrange := func(s side, left, edge, step int, toBus bool) (placed []placedSpoke) {
		across := func(distance int) int { return edge + step*distance }
		for i := range s.spokes {
			p := s.place(i, box{point{left, (d.height-s.height())/2 + i*spokePitch}, spokeWidth, spokeHeight})
			from := point{edge, p.box.y + spokeHeight/2}
			to := point{across(linkWidth), d.height / 2}
			// A link is straight under its rate: beside its node, or beside the bus if the rate is that of all links.
			bend := 7
			p.mark = point{across(4), from.y}
			p.label = point{across(4), from.y - 7}
			if s.sharesRate() {
				bend = 1
				p.mark.x = across(1)
				p.label = point{across(8), to.y - 7}
			} else if p.Trouble != "" {
				p.label.y -= 6
			}
			p.path = fmt.Sprintf("M%d %dH%dC%d %[2]d %[4]d %[5]d %[6]d %[5]dH%[7]d", from.x, from.y, across(bend), across(bend+2), to.y, across(bend+4), to.x)
			p.arrow = from
			if toBus {
				p.arrow = to
			}
			if l.sends {
				p.heading = 180
			}
			placed = append(placed, p)
		}
		return placed
	}
	d.kafka = arrange(l.kafka, 0, spokeWidth, 1, !l.sends)
	d.db = arrange(l.db, 100-spokeWidth, 100-spokeWidth, -1, l.sends)
	return d
}

// narrow puts Kafka above the bus, and the database below it. The links run along a rail on the left.
func (l lane) narrow() drawing {
	const rail, left, gap = 4, 30, 20
	d := drawing{class: "upright", hub: box{point{0, l.kafka.height() + gap}, 100, hubHeight}}
	d.height = d.hub.y + hubHeight + gap + l.db.height()
	// The links reach the bus at edge, and go towards it in the direction of step.
	arrange := func(s side, top, edge, step int, toBus bool) (placed []placedSpoke) {
		for i := range s.spokes {
			p := s.place(i, box{point{left, top + i*spokePitch}, 100 - left, spokeHeight})
			y := p.box.y + spokeHeight/2
			p.path = fmt.Sprintf("M%d %dH%dQ%d %[2]d %[4]d %[5]dV%[6]d", left, y, rail+3, rail, y+step*10, edge)
			p.mark = point{(rail + left) / 2, y}
			p.label = point{p.mark.x, y - 7}
			if s.sharesRate() {
				p.label.y = edge - step*14 + 4
			} else if p.Trouble != "" {
				p.label.y -= 6
			}
			p.arrow = point{left, y}
			if toBus {
				p.arrow = point{rail, edge}
				p.heading = 90 * step
			}
			placed = append(placed, p)
		}
		return placed
	}
	d.kafka = arrange(l.kafka, 0, d.hub.y, 1, !l.sends)
	d.db = arrange(l.db, d.height-l.db.height(), d.hub.y+hubHeight, -1, l.sends)
	return d
}

// class draws a link by its trouble, or else the thicker the more it carries.
func (p placedSpoke) class() string {
	switch {
	case p.Trouble != "" && (p.Rate == nil || *p.Rate == 0):
		return "link broken " + string(p.troubleLook().tone)
	case p.Rate == nil || *p.Rate == 0:
		return "link still"
	case *p.Rate >= 1000:
		return "link heavy"
	case *p.Rate >= 30:
		return "link brisk"
	}
	return "link"
}
