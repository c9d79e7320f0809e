// Package picture turns PNG and JPEG files into small upright previews.
package picture

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	_ "image/png" // registers the format
	"io"
	"os"

	"golang.org/x/image/draw"
)

const (
	// A decoded picture takes up to 8 bytes a pixel, whatever the size of its file.
	maxPixels = 100_000_000
	maxSide   = 30_000

	previewSide    = 256
	previewQuality = 85
)

// ErrTooLarge is the error for a picture that is refused by its header.
var ErrTooLarge = fmt.Errorf("the limit is %d megapixels, and %d pixels a side", maxPixels/1_000_000, maxSide)

// Picture is what travels between peers in place of a file.
type Picture struct {
	Width   int // of the original, upright
	Height  int
	Preview []byte // a JPEG
}

// Read decodes a file by its content, whatever its extension.
func Read(path string) (Picture, error) {
	// Opening a named pipe would block.
	if info, err := os.Stat(path); err != nil {
		return Picture{}, err
	} else if !info.Mode().IsRegular() {
		return Picture{}, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return Picture{}, err
	}
	defer file.Close()

	reader := bufio.NewReaderSize(file, exifReach)
	head, _ := reader.Peek(exifReach) // a shorter file is fine, and decoding meets any other error again
	turn := orientationOf(head)
	original, err := Decode(reader)
	if err != nil {
		return Picture{}, err
	}
	var preview bytes.Buffer
	err = jpeg.Encode(&preview, turn.apply(reduce(original)), &jpeg.Options{Quality: previewQuality})
	size := turn.size(original.Bounds().Size())
	return Picture{Width: size.X, Height: size.Y, Preview: preview.Bytes()}, err
}

// Decode checks a picture's size before it allocates the pixels. It reads the header only once, so
// a file that is replaced meanwhile cannot get past the check.
func Decode(r io.Reader) (image.Image, error) {
	var header bytes.Buffer
	const maxHeader = 64 << 20
	config, _, err := image.DecodeConfig(io.TeeReader(io.LimitReader(r, maxHeader), &header))
	switch w, h := config.Width, config.Height; {
	case errors.Is(err, image.ErrFormat):
		return nil, errors.New("neither a PNG nor a JPEG")
	case err != nil:
		return nil, err
	case w < 1 || h < 1:
		return nil, errors.New("it has no pixels")
	case w > maxSide || h > maxSide || w*h > maxPixels:
		return nil, fmt.Errorf("%d×%d pixels: %w", w, h, ErrTooLarge)
	}
	decoded, _, err := image.Decode(io.MultiReader(&header, r))
	return decoded, err
}

// reduce fits a picture into the preview's square, on white where it is transparent.
func reduce(original image.Image) *image.RGBA {
	size := original.Bounds().Size()
	if longest := max(size.X, size.Y); longest > previewSide {
		size = size.Mul(previewSide).Div(longest)
	}
	small := image.NewRGBA(image.Rect(0, 0, max(size.X, 1), max(size.Y, 1)))
	draw.Draw(small, small.Rect, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(small, small.Rect, original, original.Bounds(), draw.Over, nil)
	return small
}
