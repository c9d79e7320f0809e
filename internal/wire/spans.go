package wire

import "iter"

// Spans yields where each byte string of at least that size begins and ends in encoded records.
// It stops at anything that Encode does not write.
func Spans(data []byte, least int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		r := reader{data: data}
		for ok := true; ok && len(r.data) >= max(1, least); {
			switch major := r.data[0] & 0xe0; major {
			case majorBytes, majorText:
				var span []byte
				if span, ok = r.span(major); ok && major == majorBytes && len(span) >= least {
					to := len(data) - len(r.data)
					ok = yield(to-len(span), to)
				}
			default:
				_, ok = r.head(major)
			}
		}
	}
}
