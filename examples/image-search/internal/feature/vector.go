// Package feature describes a picture's colour and texture as vectors, which lie close together
// for pictures that look alike.
package feature

import "math"

// Vector has a byte for each dimension, where 255 stands for 1.
type Vector []byte

// Distance is 0 for equal vectors, and about 1 for pictures with nothing in common.
func Distance(a, b Vector) float64 {
	if len(a) != len(b) {
		return 1
	}
	squares := 0
	for i := range a {
		difference := int(a[i]) - int(b[i])
		squares += difference * difference
	}
	return math.Sqrt(float64(squares)/2) / 255
}

// withHistogram appends the square root of each bin's share, which makes Distance the Hellinger
// distance. The weights of a vector's parts add up to 1.
func (v Vector) withHistogram(bins []float64, weight float64) Vector {
	total := math.SmallestNonzeroFloat64
	for _, bin := range bins {
		total += bin
	}
	for _, bin := range bins {
		v = append(v, quantize(math.Sqrt(weight*bin/total)))
	}
	return v
}

func quantize(x float64) byte { return byte(math.Round(255 * min(max(x, 0), 1))) }
