package feature

import (
	"image"
	"image/color"
	"testing"
)

func stripes(light, dark color.Color, across image.Point) image.Image {
	picture := image.NewPaletted(image.Rect(0, 0, 96, 96), color.Palette{light, dark})
	for i := range picture.Pix {
		picture.Pix[i] = uint8((i%96*across.X + i/96*across.Y) / 8 % 2)
	}
	return picture
}

func TestColourAndTextureAreIndependent(t *testing.T) {
	red, blue := color.RGBA{230, 60, 60, 255}, color.RGBA{50, 115, 255, 255}
	original := stripes(red, color.Black, image.Pt(1, 0))
	turned, tinted := stripes(red, color.Black, image.Pt(0, 1)), stripes(blue, color.Black, image.Pt(1, 0))
	for name, c := range map[string]struct {
		extract      func(image.Image) Vector
		like, unlike image.Image
	}{"colour": {Colour, turned, tinted}, "texture": {Texture, tinted, turned}} {
		near, far := Distance(c.extract(original), c.extract(c.like)), Distance(c.extract(original), c.extract(c.unlike))
		if near > 0.05 || far < 0.4 {
			t.Errorf("%s: the distances are %.2f and %.2f", name, near, far)
		}
		if dot := image.NewGray(image.Rect(0, 0, 1, 1)); len(c.extract(dot)) != len(c.extract(original)) {
			t.Errorf("%s: a single pixel has a vector of another length", name)
		}
	}
}
