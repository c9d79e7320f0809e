package feature

import (
	"image"
	"image/color"
	"math"
)

const (
	lightBins, hueBins = 4, 9
	maxChroma          = 0.2 // of Oklab's a and b; few photos go beyond
	layoutSide         = 3
	layoutWeight       = 0.25
)

// Colour is a histogram in the perceptual space Oklab, and the mean colours of a 3×3 grid.
func Colour(picture image.Image) Vector {
	var histogram [lightBins * hueBins * hueBins]float64
	var cells [layoutSide * layoutSide]struct {
		sum    [3]float64
		pixels float64
	}
	bounds := picture.Bounds()
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			c := oklab(picture.At(bounds.Min.X+x, bounds.Min.Y+y))
			vote(histogram[:], c)
			cell := &cells[y*layoutSide/bounds.Dy()*layoutSide+x*layoutSide/bounds.Dx()]
			cell.pixels++
			for axis := range c {
				cell.sum[axis] += c[axis]
			}
		}
	}
	vector := Vector{}.withHistogram(histogram[:], 1-layoutWeight)
	scale := math.Sqrt(2 * layoutWeight / float64(len(cells)))
	for _, cell := range cells {
		for _, sum := range cell.sum {
			vector = append(vector, quantize(scale*sum/max(cell.pixels, 1)))
		}
	}
	return vector
}

// vote shares a colour among the eight bins around it, so a slight tint moves the histogram slightly.
func vote(histogram []float64, c [3]float64) {
	l, lShares := straddle(c[0], lightBins)
	a, aShares := straddle(c[1], hueBins)
	b, bShares := straddle(c[2], hueBins)
	for corner := range 8 {
		i, j, k := corner>>2, corner>>1&1, corner&1
		histogram[((l+i)*hueBins+a+j)*hueBins+b+k] += lShares[i] * aShares[j] * bShares[k]
	}
}

// straddle returns the first of the two bins that a value from 0 to 1 lies between, and their shares.
func straddle(value float64, bins int) (first int, shares [2]float64) {
	position := value * float64(bins-1)
	first = min(int(position), bins-2)
	upper := position - float64(first)
	return first, [2]float64{1 - upper, upper}
}

var linear = func() (table [256]float64) {
	for i := range table {
		if v := float64(i) / 255; v <= 0.04045 {
			table[i] = v / 12.92
		} else {
			table[i] = math.Pow((v+0.055)/1.055, 2.4)
		}
	}
	return table
}()

// oklab returns L, a and b, each scaled to lie between 0 and 1.
func oklab(c color.Color) [3]float64 {
	red, green, blue, _ := c.RGBA()
	r, g, b := linear[red>>8], linear[green>>8], linear[blue>>8]
	l := math.Cbrt(0.4122214708*r + 0.5363325363*g + 0.0514459929*b)
	m := math.Cbrt(0.2119034982*r + 0.6806995451*g + 0.1073969566*b)
	s := math.Cbrt(0.0883024619*r + 0.2817188376*g + 0.6299787005*b)
	unit := func(v float64) float64 { return min(max(v, 0), 1) }
	return [3]float64{
		unit(0.2104542553*l + 0.7936177850*m - 0.0040720468*s),
		unit(0.5 + (1.9779984951*l-2.4285922050*m+0.4505937099*s)/(2*maxChroma)),
		unit(0.5 + (0.0259040371*l+0.7827717662*m-0.8086757660*s)/(2*maxChroma)),
	}
}
