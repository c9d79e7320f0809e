package sample

import (
	"math"
	"math/rand/v2"
)

type rgb [3]float64

func hex(c int) rgb { return rgb{float64(c>>16) / 255, float64(c>>8&255) / 255, float64(c&255) / 255} }

func unit(v float64) float64 { return min(max(v, 0), 1) }

// mix goes from c to other as t goes from 0 to 1.
func (c rgb) mix(other rgb, t float64) rgb {
	for i := range c {
		c[i] += (other[i] - c[i]) * unit(t)
	}
	return c
}

func (c rgb) lit(light float64) rgb { return rgb{c[0] * light, c[1] * light, c[2] * light} }

type palette []rgb

// at blends through the palette as t goes from 0 to 1.
func (p palette) at(t float64) rgb {
	t = unit(t) * float64(len(p)-1)
	i := min(int(t), len(p)-2)
	return p[i].mix(p[i+1], t-float64(i))
}

// dice make the choices that tell the members of a family apart.
type dice struct{ *rand.Rand }

func (d dice) between(low, high float64) float64 { return low + (high-low)*d.Float64() }

func (d dice) field() field { return field(d.Uint64()) }

// palette returns the colours, each a little off.
func (d dice) palette(colours ...int) (p palette) {
	for _, colour := range colours {
		c := hex(colour)
		for i := range c {
			c[i] *= d.between(0.88, 1.12)
		}
		p = append(p, c)
	}
	return p
}

// A field is a random number from 0 to 1 for each point of the plane.
type field uint64

// at is constant within each unit square.
func (f field) at(x, y float64) float64 {
	h := uint64(f) + uint64(int64(math.Floor(x)))*0x9e3779b97f4a7c15 + uint64(int64(math.Floor(y)))*0xc2b2ae3d27d4eb4f
	h = (h ^ h>>31) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>29) * 0x94d049bb133111eb
	return float64(h>>11) / (1 << 53)
}

func (f field) smooth(x, y float64) float64 {
	ease := func(v float64) float64 { v -= math.Floor(v); return v * v * (3 - 2*v) }
	u, v := ease(x), ease(y)
	return (f.at(x, y)*(1-u)+f.at(x+1, y)*u)*(1-v) + (f.at(x, y+1)*(1-u)+f.at(x+1, y+1)*u)*v
}

func (f field) cloud(x, y float64) (sum float64) {
	for weight := 0.516; weight > 0.03; weight /= 2 {
		sum += weight * f.smooth(x, y)
		x, y = 1.6*x+1.2*y+7, 1.6*y-1.2*x+3
	}
	return sum
}

// cell scatters a seed in each unit square. It returns a number for the nearest, the distance to it,
// and how much further the second nearest is.
func (f field) cell(x, y float64) (id, distance, margin float64) {
	distance, second := math.Inf(1), math.Inf(1)
	for i := range 9 {
		cx, cy := math.Floor(x)+float64(i%3-1), math.Floor(y)+float64(i/3-1)
		dx, dy := cx+f.at(cx, cy)-x, cy+(f+1).at(cx, cy)-y
		if d := math.Sqrt(dx*dx + dy*dy); d < distance {
			id, distance, second = (f+2).at(cx, cy), d, distance
		} else {
			second = min(second, d)
		}
	}
	return id, distance, second - distance
}
