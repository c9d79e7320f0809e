package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

func read(t *testing.T, content []byte) (Picture, error) {
	path := filepath.Join(t.TempDir(), "picture")
	testbed.Must(t, os.WriteFile(path, content, 0o600))
	return Read(path)
}

// photo is a black JPEG of 512×256 pixels, whose top left quarter is white.
func photo(t *testing.T, orientation byte) []byte {
	stored, file := image.NewGray(image.Rect(0, 0, 512, 256)), new(bytes.Buffer)
	draw.Draw(stored, image.Rect(0, 0, 256, 128), image.White, image.Point{}, draw.Src)
	testbed.Must(t, jpeg.Encode(file, stored, nil))
	exif := "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"
	return slices.Concat(file.Bytes()[:2], []byte(exif), []byte{orientation, 0, 0, 0, 0, 0, 0}, file.Bytes()[2:])
}

func TestPreviewsAreSmallAndUpright(t *testing.T) {
	for orientation, whiteQuarter := range map[byte]image.Point{
		1: {0, 0}, 2: {1, 0}, 3: {1, 1}, 4: {0, 1}, 5: {0, 0}, 6: {1, 0}, 7: {1, 1}, 8: {0, 1},
	} {
		p, err := read(t, photo(t, orientation))
		testbed.Must(t, err)
		preview, err := Decode(bytes.NewReader(p.Preview))
		testbed.Must(t, err)
		size := image.Pt(256, 128)
		if orientation > 4 {
			size = image.Pt(128, 256)
		}
		light, _, _, _ := preview.At(size.X*(1+2*whiteQuarter.X)/4, size.Y*(1+2*whiteQuarter.Y)/4).RGBA()
		if preview.Bounds().Size() != size || image.Pt(p.Width, p.Height) != size.Mul(2) || light < 0xf000 {
			t.Errorf("orientation %d: %d×%d, preview %v, light %x", orientation, p.Width, p.Height, preview.Bounds(), light)
		}
	}
}

func TestDamagedFiles(t *testing.T) {
	whole := photo(t, 6)
	for _, length := range []int{0, 1, 3, 12, 20, 30, 40, 200, len(whole) / 2, len(whole) - 20} {
		if _, err := read(t, whole[:length]); err == nil {
			t.Errorf("the first %d bytes pass for a picture", length)
		}
	}
	for i := 12; i < 38; i++ {
		damaged := slices.Clone(whole)
		damaged[i] = 0xfe
		if _, err := read(t, damaged); err != nil {
			t.Errorf("damage to the EXIF data at byte %d: %v", i, err)
		}
	}
}

func TestHugePictureIsRefusedByItsHeader(t *testing.T) {
	var file bytes.Buffer
	testbed.Must(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 1, 1))))
	content := file.Bytes()
	binary.BigEndian.PutUint32(content[16:], 20_000)
	binary.BigEndian.PutUint32(content[20:], 20_000)
	binary.BigEndian.PutUint32(content[29:], crc32.ChecksumIEEE(content[12:29]))
	if _, err := read(t, content); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
