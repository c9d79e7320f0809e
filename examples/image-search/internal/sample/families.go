package sample

import "math"

func dusk(d dice) shader {
	sky, hills := d.palette(0x53307e, 0xd9527a, 0xf98f4f, 0xffd58a), d.palette(0xc9566b, 0x6e2f63, 0x24163a)
	sunX, sunY, radius := d.between(0.25, 1.1), d.between(0.3, 0.5), d.between(0.06, 0.12)
	horizon, ridges := d.between(0.52, 0.64), d.field()
	return func(x, y float64) rgb {
		fromSun := math.Hypot(x-sunX, y-sunY)
		c := sky.at(y/horizon).mix(hex(0xffe2a8), 0.6*math.Exp(-5*fromSun)).mix(hex(0xfff4d6), (radius-fromSun)*250)
		for i := range 4 {
			depth := float64(i) / 3
			crest := horizon + 0.3*depth + 0.3*(ridges.cloud(2*x, 30*depth)-0.5)
			c = c.mix(hills.at(depth-0.6*(y-crest)+0.08), (y-crest)*250)
		}
		return c
	}
}

func leaves(d dice) shader {
	greens, veins, size := d.palette(0x14532d, 0x2f8f3e, 0x8cc63f), d.field(), d.between(4, 6.5)
	return func(x, y float64) rgb {
		id, distance, margin := veins.cell(x*size, y*size)
		_, _, fine := veins.cell(x*size*3.5+40, y*size*3.5)
		return greens.at(0.25+0.7*id-0.4*distance).mix(hex(0xa9d86e), 0.4-4*fine).mix(hex(0xdcf0a0), 1.3-22*margin)
	}
}

func marble(d dice) shader {
	stone, swirl := palette{hex(0x4d5666), hex(0xbfc4cc), hex(0xe6e7ea), hex(0xf7f6f3)}, d.field()
	slant, bands := d.between(0.5, 1.3), d.between(4, 7)
	return func(x, y float64) rgb {
		vein := math.Abs(math.Sin(bands*(x*slant+y) + 9*swirl.cloud(2.2*x, 2.2*y)))
		return stone.at(math.Sqrt(vein) + 0.25*(swirl.cloud(9*x, 9*y)-0.4))
	}
}

func nebula(d dice) shader {
	gas, clouds, size := d.palette(0x070818, 0x1b1650, 0x5b2a91, 0xc850b0, 0xffd0e0), d.field(), d.between(1.8, 2.8)
	return func(x, y float64) rgb {
		drift := clouds.cloud(size*x+20, size*y)
		c := gas.at(1.7*clouds.cloud(size*x+1.5*drift, size*y+1.5*drift) - 0.5)
		brightness, distance, _ := clouds.cell(16*x, 16*y)
		return c.mix(hex(0xffffff), (0.13*brightness-distance)*18)
	}
}

func sea(d dice) shader {
	water, swell, waves := d.palette(0x06345c, 0x0b6fa4, 0x2fb5cf), d.field(), d.between(7, 11)
	return func(x, y float64) rgb {
		phase := waves*math.Sqrt(y+0.1)*1.5 + 2.2*swell.cloud(2.5*x, 5*y)
		phase -= math.Floor(phase)
		return water.at(0.95-0.6*phase-0.3*y).mix(hex(0xe8fbff), (0.3*swell.cloud(14*x, 20*y)-phase)*9)
	}
}

func tartan(d dice) shader {
	yarns, sett, repeats := d.palette(0xb3202c, 0xb3202c, 0x8a1622, 0x1b2340, 0xb3202c, 0x17402f, 0xe9c46a), d.field(), d.between(2, 3.2)
	yarn := func(v float64) rgb {
		stripe := math.Abs(math.Mod(v*repeats, 1)-0.5) * 2
		stripe += 0.12 * sett.smooth(5*stripe, 0)
		return yarns[min(int(stripe*6.1), len(yarns)-1)]
	}
	return func(x, y float64) rgb { return yarn(x).mix(yarn(y), 0.5+0.3*math.Sin(230*(x+y))) }
}

func terrazzo(d dice) shader {
	chips, scatter, size := d.palette(0xe07a5f, 0x2a7f7a, 0xf2b84b, 0x33364d, 0xe9a8a0), d.field(), d.between(5, 8)
	return func(x, y float64) rgb {
		c := hex(0xf6e8d3)
		for _, scale := range []float64{2.7 * size, size} {
			id, distance, margin := scatter.cell(x*scale+scale, y*scale)
			c = c.mix(chips[int(id*float64(len(chips)))], min(margin-0.3, 0.42-distance)*200/scale)
		}
		return c
	}
}

func wood(d dice) shader {
	tones, grain, rings := d.palette(0x5e3418, 0xa3672f, 0xd6a263), d.field(), d.between(9, 15)
	return func(x, y float64) rgb {
		ring := rings*x + 5*grain.smooth(2.2*x, 1.1*y) + 0.5*grain.cloud(9*x, 2*y)
		ring -= math.Floor(ring)
		return tones.at(0.2 + 0.75*math.Sqrt(math.Sin(math.Pi*ring*ring))).lit(0.86 + 0.24*grain.smooth(130*x, 5*y))
	}
}
