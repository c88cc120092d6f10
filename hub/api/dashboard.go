package api

import (
	"context"

	"rsc.io/qr"

	"tendril/hub/access"
	"tendril/hub/web"
	"tendril/hub/web/https"
	"tendril/hub/web/updates"
	"tendril/nodeproto"
)

// Endpoints for bringing a phone to the hub.
var (
	ListHTTPS = Endpoint[None, []https.Address]{"GET /api/v1/https", "List the hub's HTTPS addresses, best first, and whether a phone could use each"}
	MakeQR    = Endpoint[QRText, QRCode]{"POST /api/v1/qr", "Encode text as a QR code"}
)

// maxQRText is about the most that a phone can scan off a screen, in bytes.
const maxQRText = 1 << 10

// QRText is what to encode.
type QRText struct {
	Text string `json:"text"`
}

// QRCode is a square of modules, with no margin.
type QRCode struct {
	// Rows have "#" for a dark module and " " for a light one.
	Rows []string `json:"rows"`
}

// ServeDashboard adds the dashboard's files, and the endpoints that only it needs.
func (s *Server) ServeDashboard(news *updates.Feed, secure *https.Service) {
	web.Mount(s.ServeMux)
	s.guard("GET /api/v1/updates", news.Serve)
	s.open("GET "+https.AuthorityPath, secure.ServeAuthority)
	serve(s, ListHTTPS, func(ctx context.Context, _ access.Caller, _ None) ([]https.Address, error) { return secure.Survey(ctx) })
	serve(s, MakeQR, func(_ context.Context, _ access.Caller, in QRText) (QRCode, error) { return encodeQR(in.Text) })
}

func encodeQR(text string) (out QRCode, err error) {
	if len(text) > maxQRText {
		return out, nodeproto.Refuse(nodeproto.CodeTooLarge, "the text is %d bytes; the limit for a QR code is %d", len(text), maxQRText)
	}
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return out, err
	}
	for y := range code.Size {
		row := make([]byte, code.Size)
		for x := range row {
			if row[x] = ' '; code.Black(x, y) {
				row[x] = '#'
			}
		}
		out.Rows = append(out.Rows, string(row))
	}
	return out, nil
}
