package picture

import (
	"bytes"
	"encoding/binary"
	"image"
)

// exifReach is how far into a file EXIF data is looked for. Cameras put it first.
const exifReach = 128 << 10

// orientation says how stored pixels become upright: mirror them, then swap the axes.
type orientation struct{ mirrorX, mirrorY, swap bool }

var exifOrientations = map[uint16]orientation{
	2: {mirrorX: true},
	3: {mirrorX: true, mirrorY: true},
	4: {mirrorY: true},
	5: {swap: true},
	6: {mirrorY: true, swap: true},
	7: {mirrorX: true, mirrorY: true, swap: true},
	8: {mirrorX: true, swap: true},
}

// orientationOf reads the beginning of a file. Without sound EXIF data, the picture is upright.
func orientationOf(head []byte) orientation {
	const app1, startOfScan = 0xe1, 0xda
	rest, isJPEG := bytes.CutPrefix(head, []byte{0xff, 0xd8})
	for isJPEG && len(rest) >= 4 && rest[0] == 0xff && rest[1] != startOfScan {
		end := 2 + int(binary.BigEndian.Uint16(rest[2:]))
		if end < 4 || end > len(rest) {
			break
		}
		if tiff, isExif := bytes.CutPrefix(rest[4:end], []byte("Exif\x00\x00")); isExif && rest[1] == app1 {
			return exifOrientations[orientationTag(tiff)]
		}
		rest = rest[end:]
	}
	return orientation{}
}

func orientationTag(tiff []byte) uint16 {
	const tag, headerSize, fieldSize = 0x0112, 8, 12
	if len(tiff) < headerSize {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := uint64(order.Uint32(tiff[4:]))
	if directory+2 > uint64(len(tiff)) {
		return 0
	}
	fields := tiff[directory+2:]
	for count := order.Uint16(tiff[directory:]); count > 0 && len(fields) >= fieldSize; count-- {
		if order.Uint16(fields) == tag {
			return order.Uint16(fields[8:])
		}
		fields = fields[fieldSize:]
	}
	return 0
}

func (o orientation) size(stored image.Point) image.Point {
	if o.swap {
		return image.Pt(stored.Y, stored.X)
	}
	return stored
}

func (o orientation) apply(stored *image.RGBA) *image.RGBA {
	size := stored.Rect.Size()
	upright := image.NewRGBA(image.Rectangle{Max: o.size(size)})
	for y := range size.Y {
		for x := range size.X {
			to := image.Pt(x, y)
			if o.mirrorX {
				to.X = size.X - 1 - x
			}
			if o.mirrorY {
				to.Y = size.Y - 1 - y
			}
			to = o.size(to)
			upright.SetRGBA(to.X, to.Y, stored.RGBAAt(x, y))
		}
	}
	return upright
}
