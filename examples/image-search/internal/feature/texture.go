package feature

import (
	"image"
	"image/color"
	"math"
	"math/bits"
)

const (
	scales     = 3
	directions = 8
	noise      = 3  // grey levels; a smaller difference may be the work of JPEG
	sharpEdge  = 40 // grey levels across two pixels
)

// Texture is histograms of local binary patterns and of gradient directions, at three scales. It
// sees only brightness.
func Texture(picture image.Image) Vector {
	var vector Vector
	grey := greyOf(picture)
	for range scales {
		vector = vector.withHistogram(grey.patterns(), 0.5/scales).withHistogram(grey.gradients(), 0.5/scales)
		grey = grey.halved()
	}
	return vector
}

type plane struct {
	width, height int
	levels        []int
}

func newPlane(width, height int, level func(x, y int) int) plane {
	p := plane{width, height, make([]int, width*height)}
	for i := range p.levels {
		p.levels[i] = level(i%width, i/width)
	}
	return p
}

func (p plane) at(x, y int) int { return p.levels[y*p.width+x] }

func greyOf(picture image.Image) plane {
	bounds := picture.Bounds()
	return newPlane(bounds.Dx(), bounds.Dy(), func(x, y int) int {
		return int(color.GrayModel.Convert(picture.At(bounds.Min.X+x, bounds.Min.Y+y)).(color.Gray).Y)
	})
}

func (p plane) halved() plane {
	return newPlane(p.width/2, p.height/2, func(x, y int) int {
		return (p.at(2*x, 2*y) + p.at(2*x+1, 2*y) + p.at(2*x, 2*y+1) + p.at(2*x+1, 2*y+1)) / 4
	})
}

var ring = [8]image.Point{{-1, -1}, {0, -1}, {1, -1}, {1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}}

// patterns counts pixels by how many of their neighbours are brighter, which tells flats, corners,
// edges and spots apart. The last bin takes those whose brighter neighbours form no single arc.
func (p plane) patterns() []float64 {
	bins := make([]float64, len(ring)+2)
	for y := 1; y < p.height-1; y++ {
		for x := 1; x < p.width-1; x++ {
			var brighter uint8
			for i, step := range ring {
				if p.at(x+step.X, y+step.Y) > p.at(x, y)+noise {
					brighter |= 1 << i
				}
			}
			if bits.OnesCount8(brighter^bits.RotateLeft8(brighter, 1)) <= 2 {
				bins[bits.OnesCount8(brighter)]++
			} else {
				bins[len(bins)-1]++
			}
		}
	}
	return bins
}

// gradients counts pixels by the direction of their edge. The last bin takes what an edge lacks in
// sharpness.
func (p plane) gradients() []float64 {
	bins := make([]float64, directions+1)
	for y := 1; y < p.height-1; y++ {
		for x := 1; x < p.width-1; x++ {
			dx, dy := float64(p.at(x+1, y)-p.at(x-1, y)), float64(p.at(x, y+1)-p.at(x, y-1))
			sharpness := min(math.Hypot(dx, dy)/sharpEdge, 1)
			bins[int(math.Round((math.Atan2(dy, dx)/math.Pi+1)*directions))%directions] += sharpness
			bins[directions] += 1 - sharpness
		}
	}
	return bins
}
