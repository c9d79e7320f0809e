// Package sample draws families of pictures whose members look alike.
package sample

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// Family is a kind of picture.
type Family struct {
	Name   string
	invent func(dice) shader
}

// Families lists every kind.
var Families = []Family{
	{"dusk", dusk}, {"leaves", leaves}, {"marble", marble}, {"nebula", nebula},
	{"sea", sea}, {"tartan", tartan}, {"terrazzo", terrazzo}, {"wood", wood},
}

// A shader gives the colour at a point. From the top left, x runs to 4/3 and y to 1.
type shader func(x, y float64) rgb

// Draw returns the member of the family that the seed picks.
func (f Family) Draw(seed uint64, width int) image.Image {
	shade := f.invent(dice{rand.New(rand.NewPCG(seed, 0))})
	picture := image.NewRGBA(image.Rect(0, 0, width, width*3/4))
	height := float64(picture.Rect.Dy())
	for y := range picture.Rect.Dy() {
		for x := range width {
			c := shade(float64(x)/height, float64(y)/height)
			picture.SetRGBA(x, y, color.RGBA{uint8(255 * unit(c[0])), uint8(255 * unit(c[1])), uint8(255 * unit(c[2])), 255})
		}
	}
	return picture
}

// Fill draws some members of each family, in a subfolder for each.
func Fill(dir string) error {
	const members, width = 9, 384
	var drawing errgroup.Group
	for _, family := range Families {
		drawing.Go(func() error {
			folder := filepath.Join(dir, family.Name)
			if err := os.MkdirAll(folder, 0o700); err != nil {
				return err
			}
			for n := uint64(1); n <= members; n++ {
				var file bytes.Buffer
				if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, family.Draw(n, width)); err != nil {
					return err
				}
				if err := os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d.png", family.Name, n)), file.Bytes(), 0o600); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return drawing.Wait()
}
